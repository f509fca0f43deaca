// Loads a worker's bundle as Temporal does, and prints which of our modules all runs share.
import { createContext, runInContext } from 'node:vm';
import { Project } from '../../dist/project/project.js';
import { workflowBundle } from '../../dist/worker/bundle.js';

const { code } = await workflowBundle(new Project('.'), []);
const cache = {};
const context = createContext({ __webpack_module_cache__: cache, TextDecoder, TextEncoder, URL });
runInContext(`${code}\n;__TEMPORAL__.preloadModules()`, context);

const ours = Object.keys(cache).filter((id) => !id.includes('node_modules'));
console.log(JSON.stringify(ours.flatMap((id) => /\bdist\/(workflows|core)\/.*/.exec(id)?.[0] ?? [])));
