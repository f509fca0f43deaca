import { z } from 'zod';
import { badDurationMessage, DURATION_PATTERN } from '../../../core/duration.js';
import { heartbeatTimeoutProblem } from '../../../core/heartbeats.js';

/** The `heartbeatTimeout` of a step or of a project. */
export const heartbeatTimeoutSchema = z
  .string({ error: ({ input }) => badDurationMessage(input) })
  .refine((text) => heartbeatTimeoutProblem(text) === undefined, {
    error: ({ input }) => heartbeatTimeoutProblem(input),
  })
  .meta({ pattern: DURATION_PATTERN.source });
