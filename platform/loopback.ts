export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/i.test(host);
}

/** Without this channel argument, gRPC goes through `https_proxy` or `http_proxy`, even to loopback. */
export const NO_GRPC_PROXY = { 'grpc.enable_http_proxy': 0 } as const;

/** The channel arguments that bypass a proxy for a Temporal on this machine. */
export function directIfLoopback(address: string): Partial<typeof NO_GRPC_PROXY> {
  return isLoopback(address.replace(/:\d+$/, '')) ? NO_GRPC_PROXY : {};
}
