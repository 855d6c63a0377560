import { RpcError, type RpcStatus } from '../lib/rpc/api.js';
import type { Refusal } from './scheduler/refusal.js';

const STATUSES: Record<Refusal['reason'], RpcStatus> = {
  unknown: 'NOT_FOUND',
  invalid: 'INVALID_ARGUMENT',
  unfit: 'FAILED_PRECONDITION',
  busy: 'RESOURCE_EXHAUSTED',
};

export function toRpcError({ reason, message }: Refusal): RpcError {
  return new RpcError(STATUSES[reason], message);
}
