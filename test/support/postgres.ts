// Debian's PostgreSQL, on loopback.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { freeAddress, until } from './mr.js';

const NOBODY = 65534;

export async function startPostgres() {
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').at(-1)!, 'bin');
  const data = mkdtempSync(join(tmpdir(), 'mr-postgres-'));
  // It refuses to run as root.
  const user = process.getuid!() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(data, NOBODY, NOBODY);
  const options = { ...user, cwd: data, stdio: 'ignore' } as const;
  execFileSync(join(bin, 'initdb'), ['--no-sync', '--auth', 'trust', '--username', 'test', data], options);
  const [host, port] = (await freeAddress()).split(':');
  const server = spawn(join(bin, 'postgres'), ['-D', data, '-h', host, '-p', port, '-k', '', '-F'], options);
  const exited = once(server, 'exit');
  const pool = new pg.Pool({ host, port: Number(port), user: 'test', database: 'postgres' });
  await until(() => pool.query('SELECT 1').catch(() => false));
  return {
    pool,
    env: { PGHOST: host, PGPORT: port, PGUSER: 'test', PGDATABASE: 'postgres' },
    async stop() {
      await pool.end();
      server.kill('SIGQUIT');
      await exited;
      rmSync(data, { recursive: true });
    },
  };
}
