import { read } from 'millrace';

export default read
  .lines('words.txt')
  .map((word) => {
    if (!process.env.MAY_CALL) throw new Error(`${word} was read again`);
    return { word, letters: BigInt(word.length), on: new Date(word.length * 86_400_000) };
  })
  .checkpoint('measured')
  .map(({ word, letters, on }) => `${word} ${letters + 1n} ${on.toISOString()}`)
  .write.text();
