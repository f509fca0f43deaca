import { once } from 'node:events';
import type { AddressInfo, ListenOptions, Server } from 'node:net';
import { SteptrailError, systemCode } from '../core/errors.js';
import { messageOf } from '../core/json.js';

/** Returns the `ip:port` that the server got. `flag` is the option by which the user chose the port. */
export async function listen(
  server: Server,
  options: ListenOptions & { readonly host: string; readonly port: number },
  flag: string,
): Promise<string> {
  try {
    await once(server.listen(options), 'listening');
  } catch (cause) {
    const why =
      systemCode(cause) === 'EADDRINUSE'
        ? `Port ${options.port} is taken. Stop what uses it, or choose another with ${flag}.`
        : `${options.host}:${options.port} cannot be listened on: ${messageOf(cause)}.`;
    throw new SteptrailError('UNAVAILABLE', why, { cause });
  }
  const { address, family, port } = server.address() as AddressInfo;
  return family === 'IPv6' ? `[${address}]:${port}` : `${address}:${port}`;
}
