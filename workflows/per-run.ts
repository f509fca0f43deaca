const runGlobals = globalThis as { steptrailRunState?: Map<() => unknown, unknown> };

/**
 * State of which each run has its own. All the runs of a worker share the interpreter's modules, so a variable at the
 * top of one would pass from run to run. Temporal keeps the globals of runs apart.
 *
 * @returns Gives the current run's state. Never call it while a module loads, when there is no run yet.
 */
export function perRun<State>(create: () => State): () => State {
  return () => {
    const states = (runGlobals.steptrailRunState ??= new Map<() => unknown, unknown>());
    if (!states.has(create)) states.set(create, create());
    return states.get(create) as State;
  };
}
