import { hasCode, SteptrailError } from '../../core/errors.js';
import { RECEIPT_WORKFLOW } from '../../core/names.js';
import { sha256 } from '../../platform/hash.js';
import type { Payloads } from '../../project/payloads/index.js';
import { signalOnce } from '../../project/temporal/signal-once.js';
import type { Gateway } from './gateway.js';
import type { RunInfo } from './run-info.js';
import { clientForMessage, type SdkClients } from './sdk-clients.js';
import { theExecution } from './subjects.js';

export interface Receipt {
  /** The run that the delivery is sent to. */
  readonly runId: string;
  /** Of the delivery's content. */
  readonly digest: string;
}

function receiptId(key: string, missedRunId?: string): string {
  return `${RECEIPT_WORKFLOW}/${sha256(key, 32)}${missedRunId === undefined ? '' : `/${missedRunId}`}`;
}

/** Signals that a run must get only once, whichever replica sends them and however often. */
export class Callbacks {
  constructor(
    private readonly gateway: Gateway,
    private readonly clients: SdkClients,
    private readonly payloads: Payloads,
  ) {}

  assertFits(to: RunInfo, input: unknown): void {
    clientForMessage(this.clients, this.payloads, to, input);
  }

  /**
   * Stores a receipt, unless the key has one, and gives the one that stands. Like a lock, a receipt is a workflow that
   * no worker runs: only one can have an id until the namespace forgets it, and its memo holds the rest.
   *
   * @param missedRunId The run of the key's last receipt, if that run closed before the signal came.
   */
  async claimReceipt(
    key: string,
    missedRunId: string | undefined,
    receipt: Receipt,
  ): Promise<{ receipt: Receipt; isNew: boolean }> {
    const { workflow } = this.clients.inline;
    const workflowId = receiptId(key, missedRunId);
    const start = (): Promise<unknown> =>
      workflow.start(RECEIPT_WORKFLOW, {
        workflowId,
        taskQueue: RECEIPT_WORKFLOW,
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        workflowExecutionTimeout: '1s',
        memo: { receipt },
      });
    try {
      await this.gateway.call('The receipt', start);
      return { receipt, isNew: true };
    } catch (error) {
      if (!hasCode(error, 'ALREADY_STARTED')) throw error;
      return { receipt: await this.#read(workflowId), isNew: false };
    }
  }

  /** The key's first receipt. Undefined if it has none, or one that is encrypted with another project's key. */
  findReceipt(key: string): Promise<Receipt | undefined> {
    return this.#read(receiptId(key)).catch((error: unknown) => {
      // Our own errors are those of Temporal and of a codec server. Any other says that the memo does not open.
      if (error instanceof SteptrailError && error.code !== 'NOT_FOUND') throw error;
      return undefined;
    });
  }

  async #read(workflowId: string): Promise<Receipt> {
    const handle = this.clients.inline.workflow.getHandle(workflowId);
    const { memo } = await this.gateway.call('The receipt', () => handle.describe());
    return memo?.receipt as Receipt;
  }

  /** Signals this very run, unless it has had a signal with the key. Gives false if it closed without having one. */
  async signalOnce(to: RunInfo, name: string, input: unknown, key: string): Promise<boolean> {
    const { workflow } = clientForMessage(this.clients, this.payloads, to, input);
    const handle = workflow.getHandle(to.executionId, to.runId);
    try {
      await this.gateway.call(theExecution(to.executionId), () => signalOnce(handle, name, input, key), {
        change: 'signalled',
      });
      return true;
    } catch (error) {
      if (hasCode(error, 'NOT_RUNNING')) return false;
      throw error;
    }
  }
}
