const cleanups: (() => unknown)[] = [];

/** Runs when the test file ends, latest first. */
export function onCleanup(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});
