/** A field that has one control, with its label, its hint and how its value was read. */
import type { VNode } from 'preact';
import { useId } from 'preact/hooks';
import { canonicalJson } from '../../core/json.js';
import { asText } from '../../core/loose.js';
import { choicesOf, textOf, type Draft, type Field } from './fields.js';
import { numberText } from './numbers.js';
import { readControl } from './read-form.js';

/** The kinds of control that show how their value was parsed as soon as they are filled in. */
const READ_BACK: readonly Field['kind'][] = ['number', 'date', 'moment'];

function choiceLabel(choice: unknown): string {
  if (typeof choice === 'boolean') return choice ? 'Yes' : 'No';
  return typeof choice === 'number' ? numberText(choice) : (asText(choice) ?? JSON.stringify(choice));
}

function rangeText({ schema }: Field): string | undefined {
  // zod gives every integer the bounds of the safe ones.
  const [least, most] = [schema.minimum, schema.maximum].map((bound) =>
    typeof bound === 'number' && Math.abs(bound) < Number.MAX_SAFE_INTEGER ? numberText(bound) : undefined,
  );
  if (least !== undefined) return most === undefined ? `At least ${least}.` : `From ${least} to ${most}.`;
  return most === undefined ? undefined : `At most ${most}.`;
}

/** Few enough to fit in a line on a phone. */
const LINE_LENGTH = 30;

/** A browser that has `field-sizing` fits a box to its text, and ignores this. Any other would hide all but the first line. */
function rowsFor(text: string): number {
  return text.split('\n').reduce((rows, line) => rows + Math.max(1, Math.ceil(line.length / LINE_LENGTH)), 0);
}

export const isOptional = ({ mayBeAbsent, isNullable }: Field): boolean => mayBeAbsent || isNullable;

interface Props {
  readonly field: Field;
  readonly draft: Draft;
  readonly problem: string | undefined;
  readonly onDraft: (text: string) => void;
}

export function Control({ field, draft, problem: shownProblem, onDraft }: Props): VNode {
  const id = useId();
  const { label, kind, schema } = field;
  const text = textOf(field, draft);
  const reading = readControl(field, draft);
  // A number's problem takes the place of how it was read, so that the reader sees one or the other before they send it.
  const problem = shownProblem ?? (kind === 'number' && text !== '' ? reading.problem : undefined);
  const hint = [asText(schema.description), rangeText(field), kind === 'json' && 'As JSON.'].filter(Boolean).join(' ');
  const common = {
    id,
    value: text,
    'aria-required': !isOptional(field),
    'aria-invalid': problem !== undefined,
    'aria-describedby': `${id}-hint ${id}-reading`,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => {
      onDraft(currentTarget.value);
    },
  };
  return (
    <div class="field">
      <div>
        <label for={id}>{label}</label> {isOptional(field) && <small>(optional)</small>}
      </div>
      <small id={`${id}-hint`}>{hint}</small>
      {kind === 'choice' && (
        <select {...common}>
          {(isOptional(field) || field.proposed === undefined) && (
            <option value="">{isOptional(field) ? 'None' : 'Choose…'}</option>
          )}
          {choicesOf(schema).map((choice) => (
            <option key={canonicalJson(choice)} value={canonicalJson(choice)}>
              {choiceLabel(choice)}
            </option>
          ))}
        </select>
      )}
      {/* A browser's own number control drops the characters that it does not expect, and counts up and down under the wheel. */}
      {kind === 'number' && (
        <input
          {...common}
          type="text"
          inputMode={Number(schema.minimum) >= 0 ? 'decimal' : 'text'}
          autocomplete="off"
        />
      )}
      {kind === 'date' && <input {...common} type="date" max="9999-12-31" />}
      {kind === 'moment' && (
        <input {...common} type="datetime-local" step={text.length > 16 ? 'any' : 60} max="9999-12-31T23:59" />
      )}
      {/* An `input` would drop the line breaks of a default, or of what is pasted. */}
      {kind === 'text' && <textarea {...common} rows={rowsFor(text)} />}
      {kind === 'json' && <textarea {...common} rows={rowsFor(text)} class="mono" spellcheck={false} />}
      <small
        id={`${id}-reading`}
        class={`reading${problem === undefined ? '' : ' problem'}${READ_BACK.includes(kind) ? ' reserved' : ''}`}
      >
        {problem ?? reading.note}
      </small>
    </div>
  );
}
