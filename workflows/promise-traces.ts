/**
 * For its `__stack_trace` query, the SDK calls `new Error()` for each promise that a run makes, and maps that stack
 * to its source. That is most of what the interpreter costs, and shows its frames and not the flow's steps.
 * The SDK has no option to turn this off, but it skips a promise whose error has no stack.
 * Globals belong to one run, so TypeScript flows keep theirs.
 */
export function skipPromiseTraces(): void {
  globalThis.Error = new Proxy(Error, {
    construct: (target, args, newTarget) =>
      (args.length === 0 && newTarget === Error
        ? Object.create(target.prototype)
        : Reflect.construct(target, args, newTarget)) as Error,
  });
}
