/** An input, an output or an error. A reply cuts a large one, so the page asks for it by itself. */
import type { VNode } from 'preact';
import type { ToolArguments } from 'steptrail/client';
import { wholeJson } from '#client/whole-value';
import { formatBytes } from '../../core/limits.js';
import { asRecord, asText } from '../../core/loose.js';
import { useQuery } from '../data/use-feed.js';
import { useSubmit } from '../data/use-submit.js';
import { useHost } from '../host.js';
import { Code } from '../ui/page.js';
import { Failure, Show } from '../ui/states.js';
import { ErrorView } from './error-view.js';

/** A browser takes seconds to lay out megabytes of text. */
const SHOWN_BYTES = 50_000;
/** An error must come whole to be laid out, and each of its causes may hold a command's output. */
const ERROR_BYTES = 500_000;

export type ValueAddress = ToolArguments<'workflow_execution_get_step'>;

interface ShownProps {
  readonly value: unknown;
  readonly isError?: boolean;
}

function Whole({ value, isError }: ShownProps): VNode {
  const { $truncated: isCut, bytes, preview } = asRecord(value);
  if (value === null || value === undefined) return <p class="muted">None</p>;
  if (isCut === true)
    return (
      <>
        <p class="muted">Only the start of {formatBytes(Number(bytes))} is here.</p>
        {asText(preview) && <Code>{String(preview)}</Code>}
      </>
    );
  return isError ? <ErrorView error={value} /> : <Code>{JSON.stringify(value, null, 2)}</Code>;
}

function Download({ address }: { readonly address: ValueAddress }): VNode {
  const { call } = useHost();
  const { isBusy, error, submit } = useSubmit();

  async function download(): Promise<void> {
    const { json } = await wholeJson(call, address);
    const href = URL.createObjectURL(new Blob([json], { type: 'application/json' }));
    Object.assign(document.createElement('a'), { href, download: 'value.json' }).click();
    URL.revokeObjectURL(href);
  }

  return (
    <>
      <div class="buttons">
        <button
          disabled={isBusy}
          onClick={() => {
            submit(download);
          }}
        >
          {isBusy ? 'Fetching…' : 'Download all of it'}
        </button>
      </div>
      <Failure error={error} />
    </>
  );
}

interface FetchedProps {
  readonly address: ValueAddress;
  /** Changes when the value may have. */
  readonly version: string;
  readonly isError?: boolean;
}

function Fetched({ address, version, isError }: FetchedProps): VNode {
  // An App's sandbox forbids downloads.
  const canDownload = useHost().kind === 'console';
  const pageBytes = isError ? ERROR_BYTES : SHOWN_BYTES;
  const page = useQuery(JSON.stringify([address, version]), (call) =>
    call('workflow_execution_get_step', { ...address, pageBytes }),
  );
  return (
    <Show loaded={page}>
      {({ value, json, totalLength }) =>
        json === null ? (
          <Whole value={value} isError={isError} />
        ) : (
          <>
            <p class="muted">
              The first {formatBytes(pageBytes)} of about {formatBytes(totalLength)}.
            </p>
            <Code>{json}</Code>
            {canDownload && <Download address={address} />}
          </>
        )
      }
    </Show>
  );
}

interface Props extends ShownProps, FetchedProps {
  readonly title: string;
}

/** @param value The value as a reply gave it, perhaps truncated. An exported file has nothing more. */
export function Value({ title, value, ...fetched }: Props): VNode {
  const isLive = useHost().kind !== 'file';
  return (
    <section class="value stack">
      <h3>{title}</h3>
      {isLive && value !== null ? <Fetched {...fetched} /> : <Whole value={value} isError={fetched.isError} />}
    </section>
  );
}

/** The item of a list that a failed step worked on. It takes a server to find, and a step of a loop has none. */
export function ItemValue({ address }: { readonly address: ValueAddress }): VNode | null {
  const { data } = useQuery(JSON.stringify(address), (call) =>
    call('workflow_execution_get_step', { ...address, pointer: '/item', pageBytes: SHOWN_BYTES }),
  );
  if (!data || (data.value ?? data.json) === null) return null;
  return (
    <section class="value stack">
      <h3>Item</h3>
      {data.json === null ? (
        <Code>{JSON.stringify(asRecord(data.value).value, null, 2)}</Code>
      ) : (
        <Fetched address={{ ...address, pointer: '/item/value' }} version="" />
      )}
    </section>
  );
}
