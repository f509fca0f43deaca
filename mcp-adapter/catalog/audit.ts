import type { Logger } from 'pino';
import { truncate, isList, ownValue } from '../../core/json.js';
import { asRecord, type Loose } from '../../core/loose.js';
import type { Caller } from '../caller.js';
import { JSON_ARGUMENTS, coerceArguments } from './arguments.js';
import type { Tool } from './tool.js';

const MAX_LISTED = 1000;
const TEXT_BYTES = 1000;

/** Users' data and prose stay out of the log. Every other argument goes in, so that a new one cannot be forgotten. */
const PRIVATE_ARGUMENTS = [...JSON_ARGUMENTS, ...JSON_ARGUMENTS.map((name) => `${name}Json`), 'comment', 'reason'];

export interface AuditedCall {
  readonly caller: Caller;
  readonly tool: Tool;
  /** The raw arguments. A refused call is audited too, so they may be invalid. */
  readonly args: unknown;
}

/** It is written at every log level but `silent`. */
export function writeAuditLine(log: Logger, fields: Loose & Record<'who' | 'tool' | 'outcome', string>): void {
  if (log.level !== 'silent') log.child({}, { level: 'info' }).info({ audit: true, ...fields }, 'audit');
}

function loggedScalar(value: unknown): unknown {
  if (typeof value === 'string') return truncate(value, TEXT_BYTES);
  return typeof value === 'object' && value !== null ? '[not logged]' : value;
}

function loggedArguments({ tool, args }: AuditedCall): Loose {
  const given = asRecord(coerceArguments(tool.input, args, tool.takesNull));
  const entries = Object.keys(tool.input.shape).flatMap((name): [string, unknown][] => {
    const value = ownValue(given, name);
    if (value === undefined || PRIVATE_ARGUMENTS.includes(name)) return [];
    return [[name, isList(value) ? value.slice(0, MAX_LISTED).map(loggedScalar) : loggedScalar(value)]];
  });
  return Object.fromEntries(entries);
}

/**
 * One line for a call that changes something, or tried to.
 *
 * @param outcome `OK`, or the error's code.
 */
export function auditCall(log: Logger, call: AuditedCall, reply: Loose | undefined, outcome: string): void {
  const { caller, tool } = call;
  if (tool.effect === 'reads') return;
  const ofReply = reply && tool.auditReply?.(reply);
  writeAuditLine(log, { who: caller.name, tool: tool.name, ...loggedArguments(call), ...ofReply, outcome });
}

/** One line for one of the many executions that a call acts on, so that a search for its id finds who did what. */
export function auditExecution(log: Logger, call: AuditedCall, executionId: string, outcome: string): void {
  const { caller, tool } = call;
  // The call's own line has the whole list.
  const shared = Object.entries(loggedArguments(call)).filter(([, value]) => !isList(value));
  writeAuditLine(log, { who: caller.name, tool: tool.name, ...Object.fromEntries(shared), executionId, outcome });
}
