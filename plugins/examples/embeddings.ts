// Gives each document a vector, from an API that has the form of OpenAI's. After a crash, an outage or an edit of
// this file, only the calls that were in flight are paid for again.
//   API_KEY=... mr run embeddings.ts docs.jsonl --param api=http://localhost:8080/v1/embeddings -o vectors
import { defineService, type PipelineArguments, read, type Write } from 'millrace';

interface Doc {
  id: string;
  text: string;
}

/** With these the API says that a text is at fault. */
const BAD_INPUT = [400, 413, 422];

export default ({ params: { api, model = 'text-embedding-3-small' } }: PipelineArguments): Write => {
  if (!api) throw new Error('pass --param api=URL');

  const embed = defineService({
    // Answers are remembered by this name and the text, so it holds all else that can change them.
    name: `embeddings-${model}`,
    batch: 64,
    rate: '20/s',
    timeout: '60s',
    remember: true,
    async call(texts: string[], { signal }) {
      const response = await fetch(api, {
        method: 'POST',
        headers: { 'content-type': 'application/json', authorization: `Bearer ${process.env.API_KEY}` },
        body: JSON.stringify({ model, input: texts }),
        signal,
      });
      if (!response.ok) {
        throw Object.assign(new Error(`the API answered ${response.status}: ${await response.text()}`), {
          retryable: !BAD_INPUT.includes(response.status),
          retryAfterMs: 1000 * Number(response.headers.get('retry-after')),
        });
      }
      const { data } = (await response.json()) as { data: { embedding: number[] }[] };
      return data.map(({ embedding }) => embedding);
    },
  });

  return read
    .jsonl<Doc>()
    .mapAsync(async (doc) => ({ ...doc, vector: await embed(doc.text) }))
    .write.parquet({ types: { vector: ['float32'] } });
};
