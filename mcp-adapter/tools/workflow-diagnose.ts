import { z } from 'zod';
import { runConsoleUrl } from '../../core/web-url.js';
import * as argument from '../catalog/arguments.js';
import { defineTool } from '../catalog/tool.js';
import { diagnose } from '../operations/diagnosis/diagnose.js';
import { diagnosisText, showDiagnosis } from '../replies/diagnosis.js';
import { lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';
import { webUrlOf } from '../replies/status.js';

export const workflowDiagnose = defineTool({
  name: 'workflow_diagnose',
  title: 'Diagnose an execution',
  description:
    'Says why an execution of any Temporal workflow failed, is stuck or is waiting, in at most 2 KB for a run of any size: a code, the root error, the step, the evidence, and the calls that get it moving, each with its risk.  ' +
    'It follows child workflows down to the cause, and needs no worker. Use it first when a run has not done what you expected. ' +
    'For many executions at once use workflow_health, and for the whole tree workflow_execution_get_steps with a limit.',
  scope: 'read',
  effect: 'reads',
  command: { name: 'diagnose', words: ({ executionId }) => [executionId] },
  input: z.strictObject({ executionId: argument.executionId, runId: argument.runId }),
  output: z.object({
    executionId: z.string(),
    status: schemas.status,
    pending: schemas.pending,
    diagnosis: schemas.diagnosis,
    webUrl: schemas.maybeText,
    consoleUrl: schemas.maybeText,
  }),

  async run(ref, { adapter, permissions }) {
    const temporal = await adapter.temporal();
    const { execution, explanation: explained } = await diagnose(temporal, ref);
    const { id: executionId, status, isPending: pending } = execution;
    return {
      executionId,
      status,
      pending,
      diagnosis: showDiagnosis(explained.executionId, explained.finding, permissions, explained.warnings),
      webUrl: webUrlOf(temporal.endpoint, execution),
      consoleUrl: runConsoleUrl(temporal.endpoint.consoleUrl, executionId),
    };
  },

  summary: ({ status, diagnosis }) => `${status}: ${diagnosis.code}.`,

  text: ({ executionId, status, diagnosis }) =>
    lines(`[${executionId}] — ${status}.`, diagnosisText(diagnosis, executionId)),
});
