/** A connection's URLs must be under its `baseUrl`. Validation checks literal URLs, and the worker checks all. */

/** Whether `url` is `base`, or below it by whole segments. */
export function isUnderBaseUrl(url: URL, base: URL): boolean {
  return url.origin === base.origin && `${url.pathname}/`.startsWith(`${base.pathname.replace(/\/+$/, '')}/`);
}

export function outsideBaseUrlMessage(connection: string, baseUrl: string): string {
  return `The url leads outside ${baseUrl}, the baseUrl of the connection "${connection}". Give a path, or a whole URL that begins with that one.`;
}
