import { destination, pino, stdTimeFunctions, type Logger } from 'pino';

const LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];

/** JSON lines on standard error, which leaves standard output to MCP and to results. */
export function createLogger(defaultLevel: 'info' | 'warn' | 'error' | 'silent' = 'info'): Logger {
  const level = LEVELS.find((name) => name === process.env.STEPTRAIL_LOG_LEVEL?.toLowerCase()) ?? defaultLevel;
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination({ fd: 2, sync: true }),
  );
}
