/** Where the two user interfaces are. Each is null when that is not known. */
export interface UiAddresses {
  /** Temporal's Web UI. */
  readonly uiUrl: string | null;
  /** Steptrail's console, ending in `/`. */
  readonly consoleUrl: string | null;
}

/** A run's page in Temporal's Web UI, or null when no UI is known. With no `runId`, the UI goes on to the latest run. */
export function webUrl(uiUrl: string | null, namespace: string, executionId: string, runId?: string): string | null {
  if (uiUrl === null) return null;
  const page = `${uiUrl.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(executionId)}`;
  return runId === undefined ? page : `${page}/${encodeURIComponent(runId)}/timeline`;
}

/** One event's page in the Web UI, from the `webUrl` of any run of the same execution. */
export function eventUrl(runUrl: string, runId: string, eventId: number): string {
  return runUrl.replace(/[^/]*\/timeline$/, () => `${encodeURIComponent(runId)}/history/events/${eventId}`);
}

/** An execution's page, from the console's own address. With `runId`, it shows that run and not the latest. */
export function runPage(executionId: string, runId?: string): string {
  return `runs/${encodeURIComponent(executionId)}${runId === undefined ? '' : `?run=${encodeURIComponent(runId)}`}`;
}

/** Null when the console's address is not known. */
export function runConsoleUrl(consoleUrl: string | null | undefined, executionId: string): string | null {
  return typeof consoleUrl === 'string' ? consoleUrl + runPage(executionId) : null;
}

/** A server's URL with no final `/`. People give either that or the URL of its MCP endpoint. */
export function baseUrlOf(serverUrl: string): string {
  return serverUrl.replace(/\/(mcp\/?)?$/, '');
}

export function consoleUrlOf(serverUrl: string): string {
  return `${baseUrlOf(serverUrl)}/console/`;
}
