import { builtinModules } from 'node:module';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

const BASE = ['project', 'platform', 'workflows', 'core'];

/** What each layer may import beside itself. Imports only go down. */
const LAYERS = {
  cli: ['test-runner', 'client', 'server', 'watcher', 'mcp-adapter', 'worker', 'activities', ...BASE],
  'test-runner': ['server', 'mcp-adapter', 'worker', 'activities', ...BASE],
  console: ['client', 'mcp-adapter', 'core'],
  client: ['mcp-adapter', 'core'],
  server: ['mcp-adapter', ...BASE],
  watcher: ['mcp-adapter', ...BASE],
  'mcp-adapter': BASE,
  worker: ['activities', ...BASE],
  activities: BASE,
  project: ['platform', 'workflows', 'core'],
  platform: ['workflows', 'core'],
  workflows: ['core'],
  core: [],
};

const NODE = `^(node:.*|${builtinModules.join('|')})$`;

/** Each ban is a pattern and a message. Static and dynamic imports are forbidden alike. */
function forbid(folder, bans) {
  const selectors = bans
    .filter((ban) => !ban.allowTypeImports)
    .map(({ regex, message }) => ({
      selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\u002F')}/]`,
      message,
    }));
  return {
    files: [`${folder}/**/*.{ts,tsx}`],
    rules: {
      'no-restricted-imports': ['error', { patterns: bans }],
      'no-restricted-syntax': ['error', ...selectors],
    },
  };
}

const NO_INTERPRETER = {
  regex: '/workflows/interpreter/',
  message: 'The interpreter alone judges a run. Other layers share only its formats: run-state and resume-format.',
};

function above(layer) {
  const others = Object.keys(LAYERS).filter((other) => other !== layer && !LAYERS[layer].includes(other));
  return others.length === 0
    ? [NO_INTERPRETER]
    : [
        NO_INTERPRETER,
        { regex: `^(\\.\\./)+(${others.join('|')})/`, message: `${layer} may not import from that layer.` },
      ];
}

const NO_NODE = { regex: NODE, message: 'This code also runs where there is no Node.' };

const NO_TEMPORAL_SDK = {
  regex: '^@(temporalio|grpc)/|(?<!/project)/temporal/(?!(lock-taken|query|run-info|sdk-clients|subjects)\\.js)',
  allowTypeImports: true,
  message: "Temporal's SDK is slow to load. Take its clients as arguments, and import only their types.",
};

const NO_MCP_SDK = { regex: '^@modelcontextprotocol/', message: 'Only protocol/ knows the MCP SDK.' };

const ONLY_TOOL_TYPES = {
  regex: '/mcp-adapter/|^zod$',
  allowTypeImports: true,
  message: 'The client needs only fetch. Import only types from here.',
};

const notFrom = (folders, message) => ({ regex: `^(\\.\\./)+(${folders.join('|')})/`, message });

/** The same rule inside the adapter: protocol, tools, operations, temporal, trail. */
const ADAPTER_FOLDERS = {
  trail: [
    NO_NODE,
    NO_MCP_SDK,
    { regex: '^@(temporalio|grpc)/', message: 'The trail sees only its own events.' },
    { regex: '^(\\.\\./)+(adapter|async|caller)\\.js$', message: 'That would bring Node into the trail.' },
    notFrom(
      ['project', 'platform', 'temporal', 'operations', 'replies', 'catalog', 'tools', 'protocol'],
      'The trail is pure: it does no I/O, and knows no tool or reply.',
    ),
  ],
  temporal: [
    NO_MCP_SDK,
    notFrom(['operations', 'replies', 'catalog', 'tools', 'protocol'], 'That is above temporal/.'),
  ],
  operations: [
    NO_MCP_SDK,
    NO_TEMPORAL_SDK,
    notFrom(['replies', 'catalog', 'tools', 'protocol'], 'An operation knows nothing of how it is called.'),
  ],
  replies: [NO_MCP_SDK, NO_TEMPORAL_SDK, notFrom(['catalog', 'tools', 'protocol'], 'That is above replies/.')],
  tools: [NO_MCP_SDK, NO_TEMPORAL_SDK, notFrom(['protocol'], 'That is above tools/.')],
  catalog: [NO_MCP_SDK, NO_TEMPORAL_SDK, notFrom(['protocol'], 'That is above catalog/.')],
};

export default defineConfig(
  { ignores: ['dist', '**/.steptrail', 'test-output'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { rules: { 'no-undef': 'off' } },
  {
    files: Object.keys(LAYERS).map((layer) => `${layer}/**/*.{ts,tsx}`),
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  Object.keys(LAYERS).map((layer) => forbid(layer, above(layer))),
  ['core', 'workflows', 'console'].map((layer) => forbid(layer, [...above(layer), NO_NODE])),
  forbid('client', [...above('client'), NO_NODE, ONLY_TOOL_TYPES]),
  Object.entries(ADAPTER_FOLDERS).map(([folder, bans]) =>
    forbid(`mcp-adapter/${folder}`, [...above('mcp-adapter'), ...bans]),
  ),
  {
    files: ['core', 'workflows', 'mcp-adapter/trail'].map((folder) => `${folder}/**/*.ts`),
    rules: { 'no-restricted-globals': ['error', 'Buffer', 'process', 'setImmediate', 'global'] },
  },
  { files: ['test/**', 'bench/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
);
