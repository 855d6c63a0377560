import { Socket } from 'node:net';

/** The runner leads a process group, which also holds whatever the plugin has spawned. */
export function killProcessGroup(): void {
  process.kill(-process.pid, 'SIGKILL');
}

/** A socket to the pool. It ends when the parent does, however that dies, and the runner then ends with it. */
export function linkToParent(fd: number): Socket {
  return new Socket({ fd }).on('end', killProcessGroup).on('error', killProcessGroup);
}
