import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { listen } from '../platform/listen.js';

export const LOOPBACK = '127.0.0.1';

/** A port that is held, so that no other process takes it while its server is still starting. */
interface HeldPort {
  readonly port: number;
  /** `ip:port`. */
  readonly address: string;
  readonly release: () => Promise<void>;
}

/** @param flag The option by which the user chooses the port, for the error if it is taken. */
export async function holdPort(host: string, port: number, flag: string): Promise<HeldPort> {
  const server = createServer((socket) => socket.destroy());
  const address = await listen(server, { host, port }, flag);
  return {
    port: (server.address() as AddressInfo).port,
    address,
    async release() {
      await once(server.close(), 'close');
    },
  };
}

interface PortChoice {
  readonly flag: string;
  /** The port that the user asked for. 0 means any. */
  readonly asked: number | undefined;
  readonly usual: number;
}

/** A requested port must be free. If none was requested and the default is taken, any free port is used. */
export async function reservePort(
  { flag, asked, usual }: PortChoice,
  tell: (message: string) => void,
): Promise<HeldPort> {
  if (asked !== undefined) return holdPort(LOOPBACK, asked, flag);
  try {
    return await holdPort(LOOPBACK, usual, flag);
  } catch {
    const other = await holdPort(LOOPBACK, 0, flag);
    tell(`Port ${usual} is taken, so ${flag} is ${other.port}.`);
    return other;
  }
}

/** Like `reservePort`, for a server that starts at once, so the port need not be held. */
export async function choosePort(choice: PortChoice, tell: (message: string) => void): Promise<number> {
  const { port, release } = await reservePort(choice, tell);
  await release();
  return port;
}
