/** Plain Temporal workflows that get stuck. The worker says which release of them it runs. */
import * as wf from '@temporalio/workflow';

declare const THEIR_RELEASE: 'first' | 'second';

const activities = (options = {}) => wf.proxyActivities({ startToCloseTimeout: '2h', ...options });
const { call } = activities({ retry: { initialInterval: '1h' } });
const once = activities({ retry: { maximumAttempts: 1 } });

async function goAhead() {
  let isSignalled = false;
  wf.setHandler(wf.defineSignal('go'), () => void (isSignalled = true));
  await wf.condition(() => isSignalled);
}

export async function orders() {
  await call('reserve');
  await call('pay');
}

export async function ordersOnce() {
  await once.call('reserve');
  await once.call('pay');
}

export async function ordersWithHeartbeats() {
  await call('reserve');
  await activities({ heartbeatTimeout: '5s', retry: { initialInterval: '1h' } }).call('pay');
}

export async function ordersAndRetriesSoon() {
  await call('reserve');
  await activities().call('pay');
}

export async function ordersOnSignal() {
  await call('reserve');
  await goAhead();
  await call('pay');
}

export async function delegates(type = 'orders') {
  await call('greet');
  await wf.executeChild(type, { workflowId: `${wf.workflowInfo().workflowId}/child` });
}

export async function booksOrUnbooks() {
  await once.call('reserve');
  try {
    await once.call('pay');
  } catch (error) {
    await once.call('release');
    throw error;
  }
}

export async function changes() {
  await call('reserve');
  await (THEIR_RELEASE === 'first' ? wf.sleep('30 days') : call('pay'));
}

export async function throws() {
  await call('reserve');
  if (THEIR_RELEASE === 'first') throw new TypeError('order.lines is undefined');
  await call('pay');
}

export async function tags() {
  await call('reserve');
  wf.upsertSearchAttributes({ Region: ['north'] });
  await call('pay');
}

export const sleeps = async () => wf.sleep('30 days');
export const polls = async () => activities({ retry: { initialInterval: '1h' } }).poll();
export const continues = async (isFirst = true) => (isFirst ? wf.continueAsNew(false) : sleeps());

export async function forgives() {
  await once.call('pay').catch(() => undefined);
  await sleeps();
}

/** Takes the money the other way when its child cannot. */
export async function fallsBack() {
  await delegates('ordersOnce').catch(() => once.call('invoice'));
}

export async function transfers() {
  await once.call('debit');
  await once.call('credit');
  try {
    await once.call('pay');
  } catch (error) {
    await once.call('uncredit').catch(() => undefined);
    await once.call('undebit');
    throw error;
  }
}

/** Takes its work back because of what it found, and not because a step failed. */
export async function thinksBetter() {
  await once.call('credit');
  await once.call('uncredit').catch(() => undefined);
  await once.call('release');
  throw wf.ApplicationFailure.create({ message: 'Over the limit' });
}

/** Books the deposits that came while it paid. */
export async function takesDeposits() {
  let deposits = 0;
  wf.setHandler(wf.defineSignal('deposit'), () => void deposits++);
  await once.call('pay');
  for (; deposits > 0; deposits--) await once.call('deposit');
}

export async function paysSideBySide() {
  await Promise.all([once.call('reserve'), once.call('pay')]);
}

export async function changesOnSignal() {
  await (THEIR_RELEASE === 'first' ? call('reserve') : wf.sleep(1));
  await goAhead();
  await call('pay');
}
