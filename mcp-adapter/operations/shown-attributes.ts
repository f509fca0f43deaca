/**
 * A run's labels and search attributes as replies show them. Whatever filters, searches or groups runs goes by these, or a
 * caller could find out a hidden value one guess at a time.
 */
import { isDeepStrictEqual } from 'node:util';
import { mapValues } from '../../core/json.js';
import { asRecord } from '../../core/loose.js';
import { LABELS_ATTRIBUTE } from '../../core/names.js';
import type { RunLabels } from '../../core/run-labels.js';
import type { RunInfo } from '../temporal/run-info.js';
import { hideCredentials } from '../trail/hide-credentials.js';

type Attributes = Pick<RunInfo, 'labels' | 'searchAttributes'>;

export const shownLabels = ({ labels }: Attributes): RunLabels => mapValues(asRecord(hideCredentials(labels)), String);

export const shownAttributes = ({ searchAttributes }: Attributes): Attributes['searchAttributes'] =>
  asRecord(hideCredentials(searchAttributes));

/** The names of the search attributes whose values are hidden, whole or in part. */
export function hiddenAttributes(run: Attributes): string[] {
  const shown: Attributes['searchAttributes'] = { ...shownAttributes(run), [LABELS_ATTRIBUTE]: shownLabels(run) };
  return Object.entries({ ...run.searchAttributes, [LABELS_ATTRIBUTE]: run.labels })
    .filter(([name, value]) => !isDeepStrictEqual(value, shown[name]))
    .map(([name]) => name);
}
