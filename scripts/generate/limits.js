// The limits, from the constants that enforce them. A key's own range is in its table of keys.
import { ID_BYTES } from '../../dist/core/ids.js';
import { formatBytes, LIMITS } from '../../dist/core/limits.js';
import { LOCAL_CALLS } from '../../dist/core/local-calls.js';
import { ERROR_BODY_BYTES } from '../../dist/core/truncate-value.js';
import { SLOT_LIMITS } from '../../dist/core/slots.js';
import { number, table } from './markdown.js';

const kibibytes = (bytes) => `${bytes / 1024} KiB`;

const SIZES = [
  ['One value, or all the state that a run carries when it continues as new', formatBytes(LIMITS.valueBytes)],
  ['The same, with a [payload store](payloads.md#large-values)', formatBytes(LIMITS.offloadedValueBytes)],
  ['Levels of nesting in a value', number(LIMITS.valueLevels)],
  [
    "A [local step's](local-steps.md#limits) input or output, unless it is offloaded",
    kibibytes(LOCAL_CALLS.valueBytes),
  ],
  ["An approval's fields with their defaults, or its values", formatBytes(LIMITS.approvalBytes)],
  ['`error.body`. A longer one is cut.', formatBytes(ERROR_BODY_BYTES)],
  ['The `files` of one HTTP request', formatBytes(LIMITS.attachedBytes)],
  ['One MCP request on stdio', formatBytes(LIMITS.mcpMessageBytes)],
  ["An [id](../internals/compatibility.md#ids) or a workflow's name", `${ID_BYTES} bytes`],
  ['A concurrency key', `${SLOT_LIMITS.keyLength} characters`],
];

const FLOWS = [
  ['A definition, with its YAML aliases expanded', kibibytes(LIMITS.definitionBytes)],
  ['Steps in a definition', number(LIMITS.steps)],
  ['Levels of nested steps', number(LIMITS.stepLevels)],
  ['Items of a `forEach`', number(LIMITS.items)],
  ['Operations in one expression', number(LIMITS.expressionOperations)],
  [
    'Operations in one check against a JSON Schema',
    `${number(LIMITS.schemaOperations)}, plus ${LIMITS.schemaOperationsPerByte} for each byte of the value`,
  ],
  ['Executions that wait for one concurrency key', `${number(SLOT_LIMITS.waiters)}, or fewer if their ids are long`],
];

const AT_ONCE = [
  [
    'Steps under way in all the `forEach` lists of a YAML run, beyond one item of each',
    number(LIMITS.stepsAtOnce),
    'A list runs fewer items at a time',
  ],
  [
    "Pending activities, and likewise children, of YAML steps, agents' tools and `step()`",
    number(LIMITS.pending),
    'The call waits for one to end',
  ],
];

export const LIMIT_TABLES = {
  'size limits': table(['What', 'Limit'], SIZES),
  'flow limits': table(['What', 'Limit'], FLOWS),
  'limits at once': table(['What', 'Limit', 'Past it'], AT_ONCE),
};
