/** Puts in quotes the whole numbers of a JSON text that `JSON.parse` would change, such as 64-bit ids. */

/** No program prints a double with more significant digits. */
const DIGITS_OF_A_DOUBLE = 17;
/** A number whose exponent adds more zeros than this is not an id. */
const MAX_ADDED_ZEROS = 100;

/** Sixteen digits, or an exponent that may overflow. */
const MAY_HOLD_LONG_NUMBER = /\d[\d.]{15}|\d[eE]\+?\d{3,}\s*(?:[,\]}]|$)/;

function losesDigits(digits: string): boolean {
  return /^-?\d{16,}$/.test(digits) && String(Number(digits)) !== digits;
}

/** `120` for `120.0` or `1.20e2`. Undefined for a fraction, and for an approximate value such as `6.02e23`. */
function wholeDigits(token: string): string | undefined {
  const [, sign = '', whole = '', fraction = '', exponent = '0'] =
    /^(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/.exec(token) ?? [];
  const written = whole + fraction;
  const point = whole.length + Number(exponent);
  const addedZeros = point - written.length;
  const isFraction = point <= 0 || /[1-9]/.test(written.slice(point));
  const isMeasure = addedZeros > MAX_ADDED_ZEROS || (addedZeros > 0 && written.length <= DIGITS_OF_A_DOUBLE);
  return isFraction || isMeasure ? undefined : sign + written.slice(0, point).padEnd(point, '0').replace(/^0+/, '');
}

/** @param textOf The text that replaces a number. Undefined leaves the number. */
function quoteNumbers(json: string, textOf: (token: string) => string | undefined): string {
  if (!MAY_HOLD_LONG_NUMBER.test(json)) return json;
  let isInString = false;
  // A token is an escape, a quote or a number. Node 20 does not show a reviver a number's text.
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') isInString = !isInString;
    const isUnsafe = !isInString && Math.abs(Number(token)) > Number.MAX_SAFE_INTEGER;
    const text = isUnsafe ? textOf(token) : undefined;
    return text === undefined ? token : `"${text}"`;
  });
}

export function quoteLongNumbers(json: string): string {
  return quoteNumbers(json, (token) => {
    const digits = wholeDigits(token);
    if (digits !== undefined && losesDigits(digits)) return digits;
    // It would be read as Infinity, and stored as null.
    return Number.isFinite(Number(token)) ? undefined : token;
  });
}

/** Quotes only numbers with no point and no exponent, as release 4ea85c4 did. Its runs need this to replay. */
export function quotePlainLongNumbers(json: string): string {
  return quoteNumbers(json, (token) => (losesDigits(token) ? token : undefined));
}
