// What a plugin's bundle gets as 'millrace'. It holds no engine, so it works where the package is not installed.
// What runs as it loads is marked as pure, so that a job's bundle leaves out what only pipelines use.
export * from '../lib/job/define.js';
export * from './api/index.js';

export const isTask = true;

function outsideTasks(name: string): () => never {
  return () => {
    throw new Error(`${name}() was called while Millrace loaded the plugin. Guard the call with: if (!isTask)`);
  };
}

export const rows = /* @__PURE__ */ outsideTasks('rows');
export const run = /* @__PURE__ */ outsideTasks('run');
export const submit = /* @__PURE__ */ outsideTasks('submit');
