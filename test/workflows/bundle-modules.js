// Loads a worker's bundle as Temporal does. Prints which of our modules all runs share, and which a YAML run evaluates.
import { createContext, runInContext } from 'node:vm';
import { Project } from '../../dist/project/project.js';
import { workflowBundle } from '../../dist/worker/bundle.js';

const { code } = await workflowBundle(new Project('.'), []);
const cache = {};
const context = createContext({ __webpack_module_cache__: cache, TextDecoder, TextEncoder, URL });

function evaluatedBy(script) {
  const before = new Set(Object.keys(cache));
  runInContext(script, context);
  const added = Object.keys(cache).filter((id) => !before.has(id));
  return added.flatMap((id) => /\bdist\/(workflows|core)\/.*/.exec(id.includes('node_modules') ? '' : id)?.[0] ?? []);
}

const shared = evaluatedBy(`${code}\n;__TEMPORAL__.preloadModules()`);
const perRun = evaluatedBy('__TEMPORAL__.importWorkflows().default');
console.log(JSON.stringify({ shared, perRun }));
