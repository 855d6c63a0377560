// The data sets. Each is made the first time that a case asks for it, and then kept.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { benchFile } from './outputs.mjs';

export function dataSetsIn(root, { megabytes: usualMegabytes, tpch: givenTpch, tpchTenfold }) {
  function kept(name, fill) {
    const folder = join(root, name);
    if (existsSync(folder)) return folder;
    console.error(`making ${name}`);
    const partial = `${folder}.partial`;
    rmSync(partial, { recursive: true, force: true });
    mkdirSync(partial, { recursive: true });
    fill(partial);
    renameSync(partial, folder);
    // Or the first contender would pay for writing it back.
    execFileSync('sync');
    return folder;
  }

  const data = (kind, megabytes = usualMegabytes, files = 8) =>
    kept(`${kind}-${megabytes}${files === 8 ? '' : `-in-${files}`}`, (folder) =>
      execFileSync(process.execPath, [benchFile('generate.mjs'), kind, folder, megabytes, files].map(String)),
    );

  return {
    data,
    gzipped: (kind, megabytes) =>
      kept(`${kind}-${megabytes}-gzip`, (folder) => {
        const source = data(kind, megabytes, 1);
        const [name] = readdirSync(source);
        execFileSync('sh', ['-c', 'gzip < "$0" > "$1"', join(source, name), join(folder, `${name}.gz`)]);
      }),
    oneLineFiles: (count) =>
      kept(`one-line-files-${count}`, (folder) => {
        for (let index = 0; index < count; index++)
          writeFileSync(join(folder, `${index}.txt`), `this is file ${index}\n`);
      }),
    tpch: (scale = 1) =>
      (scale === 1 ? givenTpch : tpchTenfold) ?? kept(`tpch-${scale}`, (folder) => makeTpch(folder, scale)),
  };
}

function makeTpch(folder, scale) {
  const duckdb = (sql) =>
    execFileSync('duckdb', ['-json', '-c', `SET autoinstall_known_extensions = false; LOAD tpch; ${sql}`], {
      cwd: folder,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  let queries;
  try {
    queries = JSON.parse(duckdb('FROM tpch_queries()'));
  } catch (cause) {
    throw new Error("TPC-H's data is missing. Pass its folder, or run: duckdb -c 'INSTALL tpch'", { cause });
  }
  mkdirSync(join(folder, 'sql'));
  for (const { query_nr: number, query } of queries) {
    writeFileSync(join(folder, 'sql', `${number}.sql`), query.replace(/;\s*$/, '\n'));
  }
  duckdb(`CALL dbgen(sf = ${scale}); EXPORT DATABASE 'parquet' (FORMAT parquet); EXPORT DATABASE 'csv'`);
}
