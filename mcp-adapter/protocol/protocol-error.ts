export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
/** Revision 2026-07-28 has no such code, and its SDK sends INVALID_PARAMS in its place. */
export const RESOURCE_NOT_FOUND = -32002;

/** Either SDK sends this as it is. The older one's McpError puts its code in its message, and a client puts it there again. */
export function protocolError(code: number, message: string, data?: unknown): Error {
  return Object.assign(new Error(message), { code, data });
}
