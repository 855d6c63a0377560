// A clone of this project on Windows' Node, under Wine. It needs `wine`, `node.exe` and MinGW's linker on the PATH.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { copyCheckout, shell } from './checkout.js';
import { folder, until } from './mr.js';

export const windowsPath = (path: string) => `Z:${path.replaceAll('/', '\\')}`;

export async function installOnWindows() {
  const node = realpathSync(execFileSync('sh', ['-c', 'command -v node.exe'], { encoding: 'utf8' }).trim());
  const home = mkdtempSync(join(tmpdir(), 'mr-wine-'));
  const clone = await copyCheckout(join(home, 'clone'));
  const env = {
    ...process.env,
    WINEPREFIX: join(home, 'prefix'),
    WINEPATH: windowsPath(dirname(node)),
    WINEDEBUG: '-all',
    WINEDLLOVERRIDES: 'mscoree,mshtml=',
    npm_config_update_notifier: 'false',
  };
  let started = 0;
  const exits: Promise<unknown>[] = [];

  function startProgram(args: string[], cwd: string) {
    // Files, because a Unix pipe breaks Node's streams under Wine.
    const paths = ['out', 'err'].map((name) => join(home, `${started++}.${name}`));
    const descriptors = paths.map((path) => openSync(path, 'w'));
    const child = spawn('wine', args, { cwd, env, stdio: ['ignore', ...descriptors] });
    descriptors.forEach((descriptor) => closeSync(descriptor));
    const [stdout, stderr] = paths.map((path) => () => readFileSync(path, 'utf8'));
    const exited = once(child, 'exit').then(([code]) => ({ code, stdout: stdout(), stderr: stderr() }));
    exits.push(exited);
    return {
      kill: () => child.kill('SIGKILL'),
      exited,
      says: (pattern: RegExp) => until(() => pattern.test(stderr()), stderr),
    };
  }

  await Promise.all([
    shell(clone, 'npm', 'ci', '--os=win32', '--cpu=x64', '--ignore-scripts'),
    startProgram(['winecfg', '-v', 'win10'], home).exited,
  ]);
  addRandomBytesLibrary(env.WINEPREFIX);
  const startNode = (args: string[], cwd: string) => startProgram([node, ...args], cwd);
  const start = (args: string[], cwd: string) => startNode([windowsPath(join(clone, 'dist/cli.js')), ...args], cwd);
  return {
    clone,
    start,
    startNode,
    npm: (...args: string[]) => startProgram(['cmd', '/c', 'npm.cmd', ...args], clone).exited,
    /** Runs a job with a scratch folder of its own, and checks that it leaves that empty. */
    async mr(args: string[], cwd: string) {
      const scratch = folder();
      const result = await start([...args, '--scratch', windowsPath(scratch)], cwd).exited;
      expect(readdirSync(scratch)).toEqual([]);
      return result;
    },
    /** The command lines of this Wine's Node processes. */
    nodes: () => processesOf(env.WINEPREFIX).filter((line) => line.includes('node.exe')),
    async remove() {
      spawnSync('wineserver', ['-k'], { env });
      await Promise.all(exits);
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** esbuild, like any Go program, needs this library of Windows 10. Wine 8 has its one function under an older name. */
function addRandomBytesLibrary(prefix: string) {
  const exported = join(prefix, 'exports.def');
  writeFileSync(exported, 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n');
  const library = join(prefix, 'drive_c/windows/system32/bcryptprimitives.dll');
  execFileSync('x86_64-w64-mingw32-ld', ['--shared', '--entry', '0', '-o', library, exported]);
}

function processesOf(prefix: string) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const isOurs = readFileSync(`/proc/${pid}/environ`, 'latin1').includes(`WINEPREFIX=${prefix}\0`);
      return isOurs ? [readFileSync(`/proc/${pid}/cmdline`, 'latin1')] : [];
    } catch {
      // It is no process, or has just ended.
      return [];
    }
  });
}
