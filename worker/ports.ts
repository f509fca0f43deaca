import { createServer, type AddressInfo } from 'node:net';
import { SteptrailError } from '../config/errors.js';

export const LOOPBACK = '127.0.0.1';

/** Listens for a moment, and gives the port that it got. */
function probe(port: number): Promise<number | undefined> {
  return new Promise((resolve) => {
    const server = createServer().once('error', () => {
      resolve(undefined);
    });
    server.listen(port, LOOPBACK, () => {
      const bound = (server.address() as AddressInfo).port;
      server.close(() => {
        resolve(bound);
      });
    });
  });
}

export interface PortChoice {
  readonly flag: string;
  /** What the user asked for. 0 means any. */
  readonly asked: number | undefined;
  readonly usual: number;
}

/** A port that was asked for must be free. The usual one gives way to any other. */
export async function choosePort({ flag, asked, usual }: PortChoice, tell: (message: string) => void): Promise<number> {
  const wanted = await probe(asked ?? usual);
  if (wanted !== undefined) return wanted;
  const other = asked === undefined ? await probe(0) : undefined;
  if (other === undefined)
    throw new SteptrailError(
      'UNAVAILABLE',
      `Port ${asked ?? usual} is taken. Stop what uses it, or choose another with ${flag}.`,
    );
  tell(`Port ${usual} is taken, so ${flag} is ${other}.`);
  return other;
}
