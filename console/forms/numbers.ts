/** Numbers as people type them, in the language of their browser. */
import { NumberParser } from '@internationalized/number';

/** `shown` is the parsed number, in a form that is unambiguous in every locale. */
export type NumberReading = { readonly value: number; readonly shown: string } | { readonly problem: string };

const BROWSER_LOCALE = new Intl.NumberFormat().resolvedOptions().locale;
const MAX_DECIMALS = 20;
const NARROW_SPACE = '\u202f';

/** One separator before three digits: `1.500` is 1.5 in some locales and 1500 in others. */
export const IS_AMBIGUOUS = /^[-−]?[1-9]\d{0,2}[.,]\d{3}$/;

function symbolOf(type: 'group' | 'decimal', format: Intl.NumberFormat): string {
  return format.formatToParts(1_000_000.5).find((part) => part.type === type)?.value ?? '';
}

/** Text that `readNumber` reads as this number. */
export function numberText(value: number, locale = BROWSER_LOCALE): string {
  const text = value.toLocaleString(locale, { useGrouping: false, maximumSignificantDigits: 21 });
  return IS_AMBIGUOUS.test(text) ? `${text}0` : text;
}

/** Takes out what differs between a keyboard and a formatter, and does not change the number. */
function normalized(text: string, group: string): string {
  return text
    .replace(/\p{Cf}/gu, '')
    .trim()
    .replace(/^\+/, '')
    .replace('−', '-')
    .replace(/[\s'’]/g, group);
}

/**
 * The parser ignores a separator in any position, and rounds. So its result counts only if formatting it gives back
 * what was typed.
 */
export function readNumber(text: string, isWhole: boolean, locale = BROWSER_LOCALE): NumberReading {
  const parser = new NumberParser(locale);
  const numberingSystem = parser.getNumberingSystem(text);
  const usual = new Intl.NumberFormat(locale, { numberingSystem });
  const [group, decimal] = [symbolOf('group', usual), symbolOf('decimal', usual)];
  const typed = normalized(text, group).replace(/^(-?)(?=[.,])/, '$10');
  const value = parser.parse(typed);

  const decimals = Math.min(typed.split(decimal)[1]?.length ?? 0, MAX_DECIMALS);
  const digits = { numberingSystem, minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const plain = new Intl.NumberFormat(locale, { ...digits, useGrouping: false });
  const grouped = new Intl.NumberFormat(locale, { ...digits, useGrouping: 'always' });
  const isExact =
    Number.isFinite(value) && [plain, grouped].some((as) => normalized(as.format(value), group) === typed);
  const countOfDigits = typed.replace(/\P{Nd}/gu, '').length;

  if (/^-?0\d+$/.test(typed))
    return { problem: 'A number does not keep a leading zero. Remove it if it does not matter.' };
  if (isExact ? Math.abs(value) > Number.MAX_SAFE_INTEGER : countOfDigits > 15)
    return { problem: 'This has more digits than a number can hold.' };
  if (!isExact) {
    const example = isWhole ? 'a whole number, such as 1250' : `a number such as ${numberText(1250.75, locale)}`;
    return { problem: `This cannot be read safely. Write ${example}.` };
  }
  if (isWhole && (!Number.isInteger(value) || (decimals > 0 && IS_AMBIGUOUS.test(typed))))
    return { problem: 'Write a whole number, with no decimals.' };
  // A space or an apostrophe is never a decimal mark.
  if (!isWhole && IS_AMBIGUOUS.test(typed) && /[.,]/.test(text)) {
    const thousands = Number(typed.replace(/[.,]/, ''));
    const [large, small] = [numberText(thousands, locale), numberText(thousands / 1000, locale)];
    return { problem: `This could mean ${large} or ${small}. Write one of those.` };
  }
  return { value, shown: grouped.format(value).replaceAll(group, NARROW_SPACE) };
}
