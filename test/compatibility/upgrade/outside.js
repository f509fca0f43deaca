/** The service that the flows call. It counts the calls that it accepts, which stand for side effects. */
import { serveJson } from '../../../bench/support/lab.js';

/** Larger than the size from which a payload is offloaded. */
export const PAGE = 'A private page. '.repeat(20_000);

/** Until the upgrade, a path that ends so gets this status, and `slow` gets no answer. One that ends in `once` refuses its first call. */
const REFUSALS = { charge: 402, busy: 503 };

export async function startOutside() {
  const calls = [];
  let isMended = false;
  const url = await serveJson((echo, { url: path, headers }) => {
    const [, owner, name] = path.split('/');
    const isRefusedOnce = name === 'once' && !calls.some((call) => call.owner === owner && call.name === name);
    const usual = isMended ? 200 : (REFUSALS[name] ?? 200);
    const status = isRefusedOnce ? 402 : usual;
    calls.push({ owner, name, status, body: echo, key: headers['idempotency-key'] });
    if (name === 'slow' && !isMended) return new Promise(() => {});
    return { status, body: name === 'large' ? { page: PAGE } : { echo } };
  });
  const callsOf = (owner) => calls.filter((call) => call.owner === owner);
  return {
    url,
    callsOf,
    mend: () => void (isMended = true),
    /** How many idempotency keys the calls to `/OWNER/NAME` have had. */
    keyCount: (owner, name) => new Set(callsOf(owner).flatMap((call) => (call.name === name ? call.key : []))).size,
    /** In order, the accepted calls to `/OWNER/NAME`, by name. */
    effectsOf: (owner) => callsOf(owner).flatMap(({ name, status }) => (status === 200 ? name : [])),
  };
}
