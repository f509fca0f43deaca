/** Tells MCP's two kinds of revision apart without loading the SDK of either. "Legacy" and "modern" are MCP's own words. */
import { asRecord } from '../../core/loose.js';

const FIRST_MODERN_REVISION = '2026-07-28';
const REVISION_KEY = 'io.modelcontextprotocol/protocolVersion';

/**
 * A legacy client agrees on a revision once, with `initialize`. A modern one names it in every request.
 *
 * @param header Over HTTP, `MCP-Protocol-Version`. A request with only this header goes to the modern SDK, which
 * refuses it.
 */
export function isModern(message: unknown, header = ''): boolean {
  const { method, params } = asRecord(message);
  if (REVISION_KEY in asRecord(asRecord(params)._meta)) return true;
  // With `initialize` the header is only the newest that a client knows, and it will take an older one.
  return method !== 'initialize' && /^\d{4}-\d\d-\d\d$/.test(header) && header >= FIRST_MODERN_REVISION;
}
