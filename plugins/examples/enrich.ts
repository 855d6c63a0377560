// Adds to each event what an HTTP API knows of its user. The whole job has at most eight requests open.
//   mr run enrich.ts events.jsonl --param api=http://localhost:8080/users -o enriched
import { defineService, type PipelineArguments, read, type Dataset } from 'millrace';

export default ({ params: { api } }: PipelineArguments): Dataset<{ user: string; profile: unknown }> => {
  if (!api) throw new Error('pass --param api=URL');

  const profileOf = defineService({
    name: 'profiles',
    concurrency: 8,
    async call(user: string, { signal }): Promise<unknown> {
      const response = await fetch(`${api}/${encodeURIComponent(user)}`, { signal });
      const body = await response.text();
      if (response.status === 404) return null;
      if (!response.ok) throw new Error(`the API answered ${response.status}: ${body}`);
      return JSON.parse(body);
    },
  });

  return read.jsonl<{ user: string }>().mapAsync(async (event) => ({ ...event, profile: await profileOf(event.user) }));
};
