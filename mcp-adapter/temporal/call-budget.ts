import { setTimeout as sleep } from 'node:timers/promises';
import { InterceptingCall, type Interceptor, type status } from '@grpc/grpc-js';
import pThrottle from 'p-throttle';

type Call = ConstructorParameters<typeof InterceptingCall>[0];

const SECOND_MS = 1000;
/** A call that has no answer after this long, such as a long poll, is taken to have arrived. */
const MAX_JOURNEY_MS = 1000;

/** A call that is made only when it starts. gRPC never answers one that was cancelled, or ran out of time, before its start. */
function madeAtStart(make: () => Call): Call {
  let call: Call | undefined;
  let cancellation: [status, string] | undefined;
  return {
    start(metadata, listener) {
      call = make();
      call.start(metadata, listener);
      if (cancellation) call.cancelWithStatus(...cancellation);
    },
    cancelWithStatus(code, details) {
      cancellation = [code, details];
      call?.cancelWithStatus(code, details);
    },
    sendMessageWithContext: (context, message) => call?.sendMessageWithContext(context, message),
    sendMessage: (message) => call?.sendMessage(message),
    startRead: () => call?.startRead(),
    halfClose: () => call?.halfClose(),
    getPeer: () => call?.getPeer() ?? 'unknown',
    getAuthContext: () => call?.getAuthContext() ?? null,
  };
}

/**
 * Holds all calls of a connection to a budget. Placed after the retries' interceptor, it counts each retry too.
 *
 * Calls that leave evenly can still arrive in a bunch. So the budget is a ring of places, and a call takes the next
 * one a second after the last call in that place was answered, by when that call had certainly arrived.
 */
export function callBudget(callsPerSecond: number): Interceptor {
  const places: (Promise<unknown> | undefined)[] = [];
  let nextPlace = 0;
  // With a weight, p-throttle checks the gap again when a timer fires, so late timers cannot make a burst.
  const throttle = pThrottle({ limit: 1, interval: SECOND_MS / callsPerSecond, strict: true, weight: () => 1 });
  const evenlySpaced = throttle(() => Promise.resolve());

  async function sendAfter(
    previous: Promise<unknown> | undefined,
    send: (onAnswer: () => void) => void,
  ): Promise<void> {
    await previous;
    await evenlySpaced();
    await Promise.race([new Promise<void>(send), sleep(MAX_JOURNEY_MS)]);
    await sleep(SECOND_MS);
  }

  return (options, next) => {
    const askedAt = Date.now();
    // The wait for a turn is not Temporal's slowness.
    const deadline = (): number => Number(options.deadline ?? Infinity) + Date.now() - askedAt;
    return new InterceptingCall(
      madeAtStart(() => next({ ...options, deadline: deadline() })),
      {
        start(metadata, _listener, proceed) {
          places[nextPlace] = sendAfter(places[nextPlace], (onAnswer) => {
            proceed(metadata, {
              onReceiveStatus(received, passOn) {
                onAnswer();
                passOn(received);
              },
            });
          });
          nextPlace = (nextPlace + 1) % callsPerSecond;
        },
      },
    );
  };
}
