import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { inspectFile } from '../../dist/cli/commands/inspect.js';
import { cli } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { History, payloads } from '../mcp-adapter/trail/history-builder.js';

const history = new History({ workflowId: 'order-7', input: payloads({ sku: 1 }) }).task();
// "MTIz" is also 123 in base64.
for (const [name, input, end, outcome] of [
  ['réserve', 'MTIz', 'Completed', { result: payloads({ held: true }) }],
  ['charge', 5, 'Failed', { failure: { message: 'carte refusée' } }],
] as const) {
  const scheduledEventId = history.schedule(name, input);
  history.add('activityTaskStarted', { scheduledEventId });
  history.add(`activityTask${end}`, { scheduledEventId, ...outcome });
  history.task();
}
history.add('inventedNextYear');
history.add('workflowExecutionFailed', { failure: { message: 'wrapper', cause: { message: 'carte refusée' } } });

const { events } = history;
const text = JSON.stringify({ events }, null, 2);
const utf16 = Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
const decoded = ({ data }) => JSON.parse(Buffer.from(data, 'base64').toString());
const withPayloads = (change) => JSON.stringify({ events }, (_key, value) => (value?.metadata ? change(value) : value));
const pascal = (type: string) =>
  type
    .slice('EVENT_TYPE'.length)
    .toLowerCase()
    .replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const fileOf = (content) => join(makeProject({ 'history.json': content }), 'history.json');

test.each(
  Object.entries({
    "the CLI's export": text,
    "the HTTP API's reply": { history: { events } },
    'a bare array': events,
    'the newest event first': events.toReversed(),
    'an array of pages': [{ events: events.slice(0, 6) }, { events: events.slice(6) }],
    'one event on each line': events.map((event) => JSON.stringify(event)).join('\n'),
    'types in Pascal case': events.map((event) => ({ ...event, eventType: pascal(event.eventType) })),
    'types and ids as numbers': events.map((event) => ({ ...event, eventType: 99, eventId: Number(event.eventId) })),
    'fields in snake case': text.replace(/"\w+":/g, (key) => key.replace(/[A-Z]/g, '_$&').toLowerCase()),
    'times that go backwards': events.map((event, at) => ({ ...event, eventTime: events.at(-1 - at).eventTime })),
    "the Web UI's own model": events.map(({ eventId, eventTime, eventType, ...rest }) => ({
      ...{ eventId, eventTime, eventType: pascal(eventType) },
      attributes: Object.values(rest)[0],
    })),
    'payloads decoded by the Web UI': withPayloads((p) => ({ metadata: { encoding: 'json/plain' }, data: decoded(p) })),
    'decoded data under base64 metadata': withPayloads((payload) => ({ ...payload, data: decoded(payload) })),
    'bare values': withPayloads(decoded),
    'a byte order mark': `\ufeff${text}`,
    'UTF-16 from PowerShell': utf16,
    'big-endian UTF-16': Buffer.from(utf16).swap16(),
    gzip: gzipSync(text),
    'gzipped UTF-16': gzipSync(utf16),
  }),
)('a history file is read with %s', (_name, content) => {
  expect(inspectFile(fileOf(content))).toMatchObject({
    status: 'FAILED',
    steps: [
      { eventId: 5, stepName: 'réserve', status: 'COMPLETED', processData: 'MTIz', stepOutput: { held: true } },
      { eventId: 11, stepName: 'charge', status: 'FAILED', processData: 5 },
    ],
    diagnosis: { code: 'STEP_FAILED', summary: 'Step 2 "charge" failed: "carte refusée".' },
  });
});

test.each([
  ['is empty', ' \n'],
  ['is not JSON', 'Progress:\n  ID  Time  Type'],
  ['is not valid JSON', text.replace('"eventId"', 'eventId')],
  ['no Temporal history', { name: 'a package' }],
  ['no Temporal history', [1, 2]],
  ['has no events', { events: [] }],
  ['cut short', text.slice(0, 900)],
  ['cut short', text.slice(0, text.indexOf('}') + 1)],
  ['cut short', utf16.subarray(0, 901)],
  ['cut short', Buffer.from(text).subarray(0, Buffer.from(text).indexOf('é') + 1)],
  ['cut short', gzipSync(text).subarray(0, 200)],
  ['cut short', { events: events.slice(4) }],
  ['cut short', { history: { events: events.slice(0, 6) }, nextPageToken: 'more' }],
  ['more than one run', [...events, ...events]],
  ['zip archive', Buffer.from('PK\u0003\u0004')],
])('a file is refused with "%s" (%#)', (words, content) => {
  expect(() => inspectFile(fileOf(content))).toThrow(words);
});

test('a file over 512 MB is refused, and so is one that unpacks to that', () => {
  const sparse = fileOf('');
  truncateSync(sparse, 513_000_000);
  expect(() => inspectFile(sparse)).toThrow(/over the limit of 512(\.0)? MB/);
  const bomb = Buffer.concat(Array(513).fill(gzipSync(Buffer.alloc(1e6, ' '))));
  expect(() => inspectFile(fileOf(bomb))).toThrow('Unpacked, the file is over the limit');
});

test('`steptrail inspect` prints the tree and the diagnosis with no server, and names a missing file', async () => {
  const [shown, missing] = await Promise.all([cli(['inspect', fileOf(utf16)]), cli(['inspect', 'absent.json'])]);
  expect(shown).toMatchObject({ code: 0, stdout: expect.stringMatching(/order-7.*FAILED[^]*réserve[^]*STEP_FAILED/) });
  expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining('absent.json does not exist') });
});

test.each([
  ['in base64', (json: string) => `"${Buffer.from(json).toString('base64')}"`, 'anNvbi9wbGFpbg=='],
  ['decoded', (json: string) => json, 'json/plain'],
])('a long number in a payload that is %s keeps its digits', (_name, write, encoding) => {
  const file = withPayloads(() => ({ metadata: { encoding }, data: 'DATA' }));
  const content = file.replaceAll('"DATA"', write('{"account":7203918465502817331}'));
  expect(inspectFile(fileOf(content)).steps[0].stepOutput).toEqual({ account: '7203918465502817331' });
});
