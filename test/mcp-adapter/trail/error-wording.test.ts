/** Errors and stack traces as each SDK writes them. */
import { parseFailure } from '../../../mcp-adapter/temporal/parse/failure.js';
import { showErrorInRow } from '../../../mcp-adapter/replies/steps.js';
import { errorText, thrownAt, withAttempt } from '../../../mcp-adapter/trail/failure.js';
import { ownFrameOf } from '../../../mcp-adapter/trail/stack-frame.js';
import { PayloadValue } from '../../../mcp-adapter/trail/value.js';
import { quote } from '../../../mcp-adapter/trail/words.js';

/** An activity's failure, from the type, message and stack of each cause, outermost first. */
function failureOf(...causes: string[][]) {
  const cause = causes.reduceRight(
    (inner, [type, message, stackTrace]) => ({ message, stackTrace, applicationFailureInfo: { type }, cause: inner }),
    undefined as object | undefined,
  );
  return parseFailure({ message: 'Activity task failed', activityFailureInfo: {}, cause }, PayloadValue.of)!;
}

const GO_REFUSED = [
  ['Error', 'Get "http://stock:8080/items": dial tcp 10.0.0.7:8080: connect: connection refused'],
  ['OpError', 'dial tcp 10.0.0.7:8080: connect: connection refused'],
  ['SyscallError', 'connect: connection refused'],
  ['Errno', 'connection refused'],
];

test.each([
  ["KeyError: 'currency'", [['KeyError', "'currency'"]]],
  [GO_REFUSED[0][1], GO_REFUSED],
  [
    "RuntimeError: no price: 'currency' (KeyError)",
    [
      ['RuntimeError', "no price: 'currency'"],
      ['KeyError', "'currency'"],
    ],
  ],
  [
    'TypeError: fetch failed: connect ECONNREFUSED 10.0.0.7:8080',
    [
      ['TypeError', 'fetch failed'],
      ['Error', 'connect ECONNREFUSED 10.0.0.7:8080'],
    ],
  ],
  [
    'java.io.IOException: Failed to connect to stock/10.0.0.7:8080: java.net.ConnectException: Connection refused',
    [
      ['java.io.IOException', 'Failed to connect to stock/10.0.0.7:8080'],
      ['java.net.ConnectException', 'Connection refused'],
    ],
  ],
  [
    'java.lang.IllegalStateException: out of balance',
    [
      ['io.temporal.internal.statemachines.InternalWorkflowTaskException', 'Failure handling event 3'],
      ['java.lang.RuntimeException', 'WorkflowTask: failure executing SCHEDULED->WORKFLOW_TASK_STARTED'],
      ['java.lang.IllegalStateException', 'out of balance'],
    ],
  ],
  ['CARD_DECLINED: no funds', [['CARD_DECLINED', 'no funds']]],
  ['card declined', [['errorString', 'card declined']]],
  ['GET https://ann:[hidden]@db/x answered 503', [['HTTP', 'GET https://ann:hunter2hunter2@db/x answered 503']]],
])('an error reads %s', (text, causes) => {
  expect(errorText(failureOf(...causes))).toBe(text);
});

test.each([
  ['no lines (TypeError)', [['', 'no lines', 'TypeError: no lines\n    at run (/app/a.js:1:1)']]],
  ['it printed\nKeyError: 7', [['', 'it printed\nKeyError: 7', 'Error: it printed\nKeyError: 7']]],
])('the type that only a stack names is read from it: %j', (text, causes) => {
  expect(errorText(failureOf(...causes))).toBe(text);
});

test("a timeout that an activity only passes on is not given that activity's limit", () => {
  const timeout = { message: 'timed out', type: 'TIMEOUT', timeout: 'START_TO_CLOSE' } as const;
  const textOf = (...links) => errorText(withAttempt(links, undefined, { START_TO_CLOSE: 5000 })!);
  expect(textOf(timeout)).toBe('timed out (limit 5s)');
  expect(textOf({ message: 'the report failed', type: 'Error' }, timeout)).toBe('the report failed: timed out');
});

test('long wrappers do not push the root cause out of a summary', () => {
  const wrappers = ['a', 'b', 'c', 'd'].map((letter) => ['wrapError', `${letter.repeat(900)}: disk full`]);
  expect(quote(failureOf(...wrappers, ['Errno', 'disk full']))).toMatch(/^"a+…: b+…: disk full"$/);
  expect(quote(failureOf(...wrappers, ['Errno', 'disk full']), 200)).toMatch(/^"a+…: disk full"$/);
  expect(quote(failureOf(...wrappers, ['Errno', 'disk full']), 100)).toBe('"disk full"');
});

test.each([
  ['"a.txt" does not exist', '“"a.txt" does not exist”'],
  ['no file "a.txt"', '“no file "a.txt"”'],
  ['no "a.txt" here', '"no "a.txt" here"'],
])('the quotes of %s are not doubled', (message, quoted) => {
  expect(quote(failureOf(['Errno', message]))).toBe(quoted);
});

test("a list's row, which has no causes, keeps the host", () => {
  expect(showErrorInRow(failureOf(...GO_REFUSED)).message).toContain('stock:8080');
});

const PYTHON_LIBRARY = `  File "/usr/lib/python3.11/socket.py", line 851, in create_connection\n    raise exceptions[0]\n`;
const PYTHON = `  File "/app/venv/lib/python3.11/site-packages/temporalio/worker/_activity.py", line 316, in _run
    result = await execute(input)

  File "/app/shop/activities.py", line 31, in charge
    return price(order)

  File "/app/shop/prices.py", line 12, in price
    urlopen(url)

${PYTHON_LIBRARY}`;

test.each([
  ['price (shop/prices.py:12)', PYTHON],
  [
    'charge (src/activities.ts:14)',
    `TypeError: fetch failed
    at node:internal/deps/undici/undici:13510:13
    at process.processTicksAndRejections (node:internal/process/task_queues:105:5)
    at Pool.query (/app/node_modules/pg-pool/index.js:45:11)
    at async charge (/app/src/activities.ts:14:20)
    at async Activity.execute (/app/node_modules/@temporalio/worker/lib/activity.js:101:20)`,
  ],
  ['src/workflows.ts:9', 'Error: no\n    at Array.map (<anonymous>)\n    at file:///app/src/workflows.ts:9:3'],
  [
    'shop/billing.(*Ledger).Post (billing/ledger.go:45)',
    `coroutine root [panic]:
go.temporal.io/sdk/internal.panicIllegalState({0x10, 0x2})
\t/root/go/pkg/mod/go.temporal.io/sdk@v1.30.0/internal/state.go:455 +0x25
panic({0xe5c0a0?, 0x1248c10?})
\t/usr/local/go/src/runtime/panic.go:770 +0x132
shop/billing.(*Ledger).Post(0xc000, {0x0, 0x0})
\t/go/src/shop/billing/ledger.go:45 +0x25
reflect.Value.call({0xe5, 0x11, 0x13}, {0x10, 0x4})
\t/usr/local/go/src/reflect/value.go:596 +0xca6`,
  ],
  [
    'com.shop.Billing$Impl.charge (Billing.java:27)',
    `java.base/java.util.Objects.requireNonNull(Objects.java:233)
io.temporal.failure.ApplicationFailure.newFailure(ApplicationFailure.java:93)
com.shop.Billing$Impl.charge(Billing.java:27)
java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)`,
  ],
  [
    'main.charge (app/main.go:9)',
    'log.Panicf({0x1})\n\t/usr/local/go/src/log/log.go:439\nmain.charge()\n\t/app/main.go:9',
  ],
  [undefined, PYTHON_LIBRARY],
  [undefined, 'no frames here'],
])("the application's top frame is %s", (frame, stack) => {
  expect(ownFrameOf(stack)).toBe(frame);
});

test("a frame does not show the password in its module's URL", () => {
  const stack = 'Error: no\n    at load (https://ann:hunter2hunter2@cdn/lib.js:3:1)';
  expect(thrownAt(failureOf(['Error', 'no', stack]))).toBe('load (ann:[hidden]@cdn/lib.js:3)');
});

test("a library's error is placed by the error that wraps it", () => {
  const failure = failureOf(['URLError', 'refused', PYTHON], ['ConnectionRefusedError', 'refused', PYTHON_LIBRARY]);
  expect(thrownAt(failure)).toBe('price (shop/prices.py:12)');
});
