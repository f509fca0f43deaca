import { isList, ownValue } from '../../../core/json.js';
import type { Budget } from './budget.js';
import { recordCorrection } from './corrections.js';
import { BudgetExceeded, ExpressionError } from './errors.js';
import { COMPREHENSIONS, COPYING, FUNCTIONS, TYPE_NAMES } from './functions.js';
import { sortByKeys } from './lists.js';
import { assertNotMasked } from './masked.js';
import { BINARY, lookUp, mapKey, select } from './operators.js';
import { parseExpression, type Ast } from './parse.js';
import { asBool, Duration, finite, isMap, keysOf, mistyped, Optional } from './values.js';

/** Returns a variable's value, or undefined when there is no such variable. */
export type Variables = (name: string) => unknown;

function bind(outer: Variables, variable: Ast | undefined, value: unknown): Variables {
  return (name) => (name === variable?.args ? value : outer(name));
}

function literal(value: unknown): unknown {
  if (typeof value === 'bigint') {
    if (value > Number.MAX_SAFE_INTEGER) throw new ExpressionError(`${value} cannot be held exactly. Write it as text`);
    return Number(value);
  }
  // An unsigned literal is an object around a bigint.
  return typeof value === 'object' && value !== null && 'value' in value ? literal(value.value) : value;
}

/** The parser keeps only the low byte of each character of `b'é'`. So that is parsed again as `b'\xc3\xa9'`. */
function bytesLiteral({ input, start, end }: Ast, parsed: Uint8Array): unknown {
  const source = input.slice(start, end);
  const escaped = source.replace(/[\u0080-\uffff]+/g, (text) => encodeURIComponent(text).replaceAll('%', '\\x'));
  return escaped !== source && recordCorrection('bytesLiteralUtf8') ? parseExpression(escaped).args : parsed;
}

function mapOf(entries: readonly (readonly [string, unknown])[]): unknown {
  const map = Object.fromEntries(entries);
  if (Object.keys(map).length < entries.length) throw new ExpressionError('a map has the same key twice');
  return map;
}

/**
 * `||` and `exists` (where true is decisive), or `&&` and `all` (where false is).
 * As CEL has it, a decisive operand absorbs the errors of the others: `1 / 0 > 0 || true` is true.
 */
function shortCircuit<T>(operands: readonly T[], decisive: boolean, test: (operand: T) => unknown): boolean {
  let failure: ExpressionError | undefined;
  for (const operand of operands) {
    try {
      if (asBool(test(operand)) === decisive) return decisive;
    } catch (error) {
      if (!(error instanceof ExpressionError) || error instanceof BudgetExceeded) throw error;
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

/** Building an error costs far more than a step of evaluation, and `||` can absorb one in each turn of a loop. */
const ERROR_COST = 200;

export function evaluate(root: Ast, variables: Variables, budget: Budget): unknown {
  function comprehension(
    name: string,
    source: unknown,
    [variable, first, second]: readonly Ast[],
    visible: Variables,
  ): unknown {
    if (!isList(source) && !isMap(source)) throw mistyped('a list or a map', source);
    const items = isList(source) ? source : keysOf(source, budget);
    const apply = (body: Ast | undefined, item: unknown): unknown => body && run(body, bind(visible, variable, item));
    if (name === 'all' || name === 'exists')
      return shortCircuit(items, name === 'exists', (item) => asBoolChargingErrors(() => apply(first, item)));
    if (name === 'map' && !second) return items.map((item) => apply(first, item));
    if (name === 'sortBy')
      return sortByKeys(
        name,
        items,
        items.map((item) => apply(first, item)),
        budget,
      );
    const kept = items.filter((item) => asBool(apply(first, item)));
    if (name === 'exists_one') return kept.length === 1;
    return name === 'map' ? kept.map((item) => apply(second, item)) : kept;
  }

  function asBoolChargingErrors(compute: () => unknown): boolean {
    try {
      return asBool(compute());
    } catch (error) {
      budget.spend(ERROR_COST);
      throw error;
    }
  }

  function call(name: string, args: readonly Ast[], visible: Variables): unknown {
    const builtin = ownValue(FUNCTIONS, name);
    if (!builtin) throw new ExpressionError(`there is no function ${name}()`);
    const values = args.map((arg) => run(arg, visible));
    for (const value of values) if (typeof value === 'string') budget.spendText(value.length);
    if (!COPYING.includes(name)) values.forEach(assertNotMasked);
    return builtin.call(values, budget);
  }

  function method(name: string, receiver: Ast, args: readonly Ast[], visible: Variables): unknown {
    const [first, second, third] = args;
    if (receiver.op === 'id' && receiver.args === 'cel' && second && third)
      return run(third, bind(visible, first, run(second, visible)));
    if (receiver.op === 'id' && receiver.args === 'optional') return new Optional(first && run(first, visible));
    if (COMPREHENSIONS.includes(name)) return comprehension(name, run(receiver, visible), args, visible);
    return call(name, [receiver, ...args], visible);
  }

  function has(field: Ast | undefined, visible: Variables): boolean {
    if (field?.op !== '.') throw new ExpressionError('has() needs a field, as in has(a.b)');
    const holder = run(field.args[0], visible);
    return lookUp(holder instanceof Optional ? holder.value : holder, field.args[1]) !== undefined;
  }

  function run(ast: Ast, visible: Variables): unknown {
    budget.spend(1);
    switch (ast.op) {
      case 'value':
        return ast.args instanceof Uint8Array ? bytesLiteral(ast, ast.args) : literal(ast.args);
      case 'id': {
        const value = visible(ast.args);
        if (value !== undefined) return value;
        if (TYPE_NAMES.includes(ast.args)) return ast.args;
        throw new ExpressionError(`${ast.args} is not available here`);
      }
      case '.':
      case '.?':
        return select(run(ast.args[0], visible), ast.args[1], ast.op === '.?');
      case '[]':
      case '[?]':
        return select(run(ast.args[0], visible), run(ast.args[1], visible), ast.op === '[?]');
      case 'list':
        return ast.args.map((item) => run(item, visible));
      case 'map':
        return mapOf(ast.args.map(([key, value]) => [mapKey(run(key, visible)), run(value, visible)]));
      case '?:':
        return run(ast.args[asBool(run(ast.args[0], visible)) ? 1 : 2], visible);
      case '||':
      case '&&':
        return shortCircuit(ast.args, ast.op === '||', (operand) => asBoolChargingErrors(() => run(operand, visible)));
      case '!_':
        return !asBool(run(ast.args, visible));
      case '-_': {
        const value = run(ast.args, visible);
        if (value instanceof Duration) return new Duration(-value.ms);
        if (typeof value !== 'number') throw mistyped('a number', value);
        return finite(-value);
      }
      case 'call':
        return ast.args[0] === 'has' ? has(ast.args[1][0], visible) : call(ast.args[0], ast.args[1], visible);
      case 'rcall':
        return method(...ast.args, visible);
      default:
        return BINARY[ast.op](run(ast.args[0], visible), run(ast.args[1], visible), budget);
    }
  }

  return run(root, variables);
}
