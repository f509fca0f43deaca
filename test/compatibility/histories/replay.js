// Replays history files on the bundle that a worker would run. Prints each file's error, or null, as JSON.
// With `--without ID`, the code finds that patch's marker but takes its old branch.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { loadFlows } from '../../../dist/project/flows/index.js';
import { Project } from '../../../dist/project/project.js';
import { workflowBundle } from '../../../dist/worker/bundle.js';
import { PROJECT, readStored } from './stored.js';

/** The body of the SDK's `patched()`. */
const PATCHED = 'return activator.patchInternal(patchId, false, options?.eventGroups)';

function withoutPatch({ code, codePath }, id) {
  const source = code ?? readFileSync(codePath, 'utf8');
  assert(source.includes(PATCHED), "The SDK's patched() has changed. Update PATCHED.");
  return { code: source.replace(PATCHED, `${PATCHED} && patchId.replace(/-\\d+$/, '') !== '${id}'`) };
}

const { values, positionals: files } = parseArgs({ options: { without: { type: 'string' } }, allowPositionals: true });

Runtime.install({ logger: new DefaultLogger('ERROR') });
const project = new Project(PROJECT);
const code = [...(await loadFlows(project)).valid.values()].filter(({ kind }) => kind === 'typescript');
const bundle = await workflowBundle(project, code);

const histories = files.map((file) => {
  const history = JSON.parse(readStored(file));
  return { history, workflowId: history.events[0].workflowExecutionStartedEventAttributes.workflowId };
});
const errors = [];
const options = { workflowBundle: values.without ? withoutPatch(bundle, values.without) : bundle };
for await (const { error } of Worker.runReplayHistories(options, histories)) errors.push(error?.message ?? null);
console.log(JSON.stringify(Object.fromEntries(files.map((file, index) => [file, errors[index]]))));
