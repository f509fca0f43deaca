/** What a page is shown in: the console, an MCP client, or a file. */
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { CallError, type Client, type ToolName } from 'steptrail/client';

export interface Host {
  /** A file has only what was written into it. An App runs in an MCP client's sandbox. */
  readonly kind: 'console' | 'app' | 'file';
  readonly call: Client['call'];
  /** Decides which buttons are shown. The server still checks each call. */
  readonly mayCall: (tool: ToolName) => boolean;
  /** The address of another page of the console, given as in `runs/ID`, if there is a console to go to. */
  readonly hrefOf: (page: string) => string | undefined;
}

const FILE_HOST: Host = {
  kind: 'file',
  call: () => Promise.reject(new CallError('UNAVAILABLE', 'This file has no server to ask.')),
  mayCall: () => false,
  hrefOf: () => undefined,
};

export const HostContext = createContext(FILE_HOST);

export function useHost(): Host {
  return useContext(HostContext);
}
