import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { decodeText, listFiles, readIfPresent } from '../../platform/files.js';
import { packageFile } from '../../project/package.js';
import { Project } from '../../project/project.js';
import { EXIT, print, shellWord, type CommonOptions, type ExitCode } from '../output.js';
import { clientConfiguration } from '../render/client-config.js';

/** By their path in a project, and in the package's starter/ folder. */
const STARTER = ['steptrail.yaml', 'flows/hello.yaml', 'flows/shout.ts', 'actions/upper-case.ts'];
/** It is written only beside the starter's own flow, since it would fail on any other. */
const STARTER_TEST = { file: 'tests/hello.yaml', of: 'flows/hello.yaml' };
const SCHEMAS = ['flow.schema.json', 'test.schema.json', 'steptrail.schema.json'];
const IGNORED = ['.steptrail/', '.env', '.env.*'];

/** Adds what must stay out of git or an image to an ignore file, and returns whether it changed the file. */
function ignoreState(path: string): boolean {
  const existing = readIfPresent(path) ?? Buffer.alloc(0);
  const text = decodeText(existing);
  const missing = IGNORED.filter((entry) => !text.split(/\r?\n/).includes(entry));
  if (missing.length === 0) return false;
  const endsInMidLine = text !== '' && !text.endsWith('\n');
  writeFileSync(path, `${text}${endsInMidLine ? '\n' : ''}${missing.join('\n')}\n`);
  return true;
}

/** Never replaces a user's file. The schemas are ours, so running it again brings those up to date. */
export function init({ dir }: CommonOptions): Promise<ExitCode> {
  const project = new Project(dir);
  const starter = (file: string): Buffer => readFileSync(packageFile(`starter/${file}`));
  const isStarterFlow = readIfPresent(join(project.dir, STARTER_TEST.of))?.equals(starter(STARTER_TEST.of)) ?? true;
  for (const file of isStarterFlow ? [...STARTER, STARTER_TEST.file] : STARTER) {
    const path = join(project.dir, file);
    const exists =
      existsSync(path) || (file === 'steptrail.yaml' && listFiles(project.dir, /^steptrail\.ya?ml$/i).length > 0);
    mkdirSync(dirname(path), { recursive: true });
    if (!exists) writeFileSync(path, starter(file));
    print(`${exists ? 'kept ' : 'wrote'}  ${file}`);
  }
  for (const schema of SCHEMAS) {
    writeFileSync(join(project.dir, schema), readFileSync(packageFile(schema)));
    print(`wrote  ${schema}`);
  }
  const where = dir === '.' ? '' : ` --dir ${shellWord(dir)}`;
  const howToTest = isStarterFlow ? `Test it: steptrail test${where}\n` : '';
  for (const file of ['.gitignore', '.dockerignore'])
    print(`${ignoreState(join(project.dir, file)) ? 'wrote' : 'kept '}  ${file}`);
  print(`\nTry it:  steptrail run hello${where}\n${howToTest}\n${clientConfiguration(project)}`);
  return Promise.resolve(EXIT.ok);
}
