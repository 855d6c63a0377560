import { Socket } from 'node:net';
import { killOwnTree } from './process-tree.js';

/** A socket to the pool. It ends when the parent does, however that dies, and the runner then ends with it. */
export function linkToParent(fd: number): Socket {
  return new Socket({ fd }).on('end', killOwnTree).on('error', killOwnTree);
}
