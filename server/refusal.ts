interface RefusalOptions {
  readonly headers?: Readonly<Record<string, string>>;
  /** Says that the fault is the server's. It is logged, and never sent. */
  readonly cause?: unknown;
}

/** Thrown by a guard or a route to refuse a request. The message is sent to the client. */
export class HttpRefusal extends Error {
  readonly headers: Readonly<Record<string, string>>;

  constructor(
    readonly status: number,
    message: string,
    { headers = {}, cause }: RefusalOptions = {},
  ) {
    super(message, { cause });
    this.headers = headers;
  }
}
