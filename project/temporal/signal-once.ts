import type { WorkflowHandle } from '@temporalio/client';
import { InternalWorkflowSignalOptionsSymbol } from '@temporalio/client/internal';
import { sha256 } from '../../platform/hash.js';

/** Sends a signal that Temporal drops if the run has had one with this key, even once that run has closed. */
export function signalOnce(handle: WorkflowHandle, name: string, input: unknown, key: string): Promise<void> {
  // On Cassandra, Temporal stores a signal's request id as a UUID.
  const requestId = sha256(key, 32).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  // The SDK has no public way to give a request id, and a raw gRPC call would neither encrypt nor offload.
  return Object.assign(handle, { [InternalWorkflowSignalOptionsSymbol]: { requestId } }).signal(name, input);
}
