// What a plugin's bundle gets as 'millrace'. It holds no engine, so it works where the package is not installed.
export * from '../lib/job/define.js';
export * from './api/index.js';

export const isTask = true;

function outsideTasks(name: string): () => never {
  return () => {
    throw new Error(`${name}() was called while Millrace loaded the plugin. Guard the call with: if (!isTask)`);
  };
}

export const rows = outsideTasks('rows');
export const run = outsideTasks('run');
export const submit = outsideTasks('submit');
