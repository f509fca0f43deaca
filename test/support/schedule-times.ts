import type { Client } from '@temporalio/client';

/** The times at which Temporal itself would fire, in the days after `from`. */
export async function timesOf(client: Client, scheduleId: string, from: string, days: number) {
  const at = (later: number) => ({ seconds: Date.parse(from) / 1000 + later * 86_400 }) as never;
  const request = { namespace: client.options.namespace, scheduleId, startTime: at(0), endTime: at(days) };
  const { startTime } = await client.workflowService.listScheduleMatchingTimes(request);
  return startTime.map(({ seconds }) => new Date(Number(seconds) * 1000).toISOString().replace(':00.000', ''));
}
