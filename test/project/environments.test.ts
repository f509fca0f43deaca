import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { Project } from '../../dist/project/project.js';
import { parseSettings } from '../../dist/project/settings/index.js';
import { endpointOf } from '../../dist/project/temporal/target.js';
import { cli, ROOT } from '../support/processes.js';
import { dedent, makeProject, writeFiles } from '../support/project.js';

const FILE = dedent(`
  vars: { TARGET: staging, DB: { host: a, port: 1, type: x }, GONE: 1 }
  http: { allow: [a.example, b.example] }
  models:
    default: { provider: openai-compatible, baseUrl: 'http://127.0.0.1:11434/v1', model: qwen3 }
  mcpServers:
    docs: { command: node }
  environments:
    bare:
    production:
      vars: { TARGET: live, DB: { host: b, type: y }, GONE: null }
      http: { allow: [c.example] }
      commands:
      models: { default: { provider: anthropic, model: claude } }
      mcpServers:
        docs: { command: null, url: 'https://docs.example', headers: { v: 3.10, key: '\${{ secrets.KEY }}' } }
    broken:
      history: { maxEvents: 1 }
`);
const settingsIn = (environment?: string, text = FILE) => parseSettings('steptrail.yaml', text, environment);

test('an environment is laid over the file map by map, and replaces a list or a map of another kind', () => {
  const { vars, http, models, mcpServers } = settingsIn('production');
  expect(vars).toEqual({ TARGET: 'live', DB: { host: 'b', port: 1, type: 'y' }, GONE: null });
  expect(http.allow).toEqual(['c.example']);
  expect(models.default.baseUrl).toContain('anthropic.com');
  expect(mcpServers.docs).toEqual({ url: 'https://docs.example', headers: { v: '3.10', key: '${{ secrets.KEY }}' } });
  expect(settingsIn().vars.TARGET).toBe('staging');
  expect(settingsIn('bare')).toEqual(settingsIn());
});

test('an entry that is named `provider` is merged like any other', () => {
  const auth = { type: 'bearer', token: 't-12345' };
  const file = {
    connections: { provider: { baseUrl: 'https://a.example', auth }, crm: { baseUrl: 'https://b.example' } },
    environments: { production: { connections: { provider: { baseUrl: 'https://c.example' } } } },
  };
  expect(settingsIn('production', JSON.stringify(file)).connections).toEqual({
    provider: { baseUrl: 'https://c.example', auth },
    crm: { baseUrl: 'https://b.example' },
  });
});

test('an unknown name is refused, and a fault in an entry is shown where it is written', () => {
  expect(() => settingsIn('prodution')).toThrow(/"prodution".*Did you mean "production"/);
  expect(() => settingsIn('constructor')).toThrow('is not under `environments`');
  expect(() => settingsIn('broken')).toThrow('steptrail.yaml:17:27: "maxEvents" must be at least 10.');
  expect(() => settingsIn(undefined, 'environments: { a: { environments: {} } }')).toThrow('of its own');
  expect(() => settingsIn(undefined, 'environments: [a]')).toThrow('"environments" must be a map');
  expect(() => settingsIn(undefined, 'environments: { ../a: {} }')).toThrow('steptrail.yaml:1:');
});

test('.env.NAME is laid over .env, which may name the environment for as long as the process runs', () => {
  const dir = makeProject({
    '.env': 'STEPTRAIL_ENV=staging\nA=base\nB=base\nC=base',
    '.env.staging': 'A=staging',
    '.env.production': 'B=live\nC=\nPATH=unused',
  });
  const { C, ...production } = new Project(dir, 'production').env();
  expect(production).toMatchObject({ A: 'base', B: 'live', PATH: process.env.PATH, STEPTRAIL_ENV: 'production' });
  expect(C).toBeUndefined();
  const project = new Project(dir);
  expect(project.env().A).toBe('staging');
  writeFiles(dir, { '.env': 'STEPTRAIL_ENV=production', '.env.staging': 'A=edited' });
  expect(project.env()).toMatchObject({ A: 'edited', STEPTRAIL_ENV: 'staging' });
});

test('a dev of one environment serves no command of another', () => {
  const dir = makeProject();
  const target = { namespace: 'default', taskQueue: 'steptrail' };
  const dev = { address: '127.0.0.1:1', uiUrl: '', mcpUrl: '', environment: 'staging' };
  expect(endpointOf(new Project(dir, 'staging'), target, dev).isEmbedded).toBe(true);
  for (const other of ['production', undefined])
    expect(() => endpointOf(new Project(dir, other), target, dev)).toThrow('Run the command with --env staging');
});

test('the editor schema takes a part of a setting in an environment, and no unknown key', () => {
  const schema = JSON.parse(readFileSync(`${ROOT}steptrail.schema.json`, 'utf8'));
  const accepts = new Ajv({ strict: false, validateFormats: false }).compile(schema);
  const production = { rateLimits: { crm: { limit: 9 } }, models: { default: { model: 'x' } }, files: null };
  expect(accepts({ environments: { production, bare: null } })).toBe(true);
  expect(accepts({ environments: { production: { rateLimits: { crm: { limt: 9 } } } } })).toBe(false);
});

test.concurrent('validate checks each environment', async () => {
  const dir = makeProject({
    'steptrail.yaml': { environments: { staging: { vars: { A: 1 } }, production: {} } },
    'flows/a.yaml': { name: 'a', steps: [{ id: 'a', set: '${{ vars.A }}' }] },
  });
  const { code, stdout } = await cli(['validate', '--dir', dir, '--env', 'staging']);
  expect(code).toBe(2);
  expect(stdout).toMatch(/^flows\/a.yaml:.*named "A".*\(In the environment "production"\.\)\n$/);
});

test.concurrent('a command that reads no settings refuses an unknown environment too', async () => {
  const { code, stderr } = await cli(['token', 'list', '--dir', makeProject()], { env: { STEPTRAIL_ENV: 'live' } });
  expect([code, stderr]).toEqual([2, expect.stringContaining('names "live", which is not under `environments`')]);
});
