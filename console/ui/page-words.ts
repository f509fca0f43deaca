/** The tools' messages are written for an agent, and name tools and their arguments. On a page, each is a control. */
import { localTime } from './local-time.js';
import { LATEST_FILE_LABEL, LONG_PHRASES, PHRASES, type Phrase } from './page-phrases.js';

/** For a name that no phrase has replaced. Names that a user's own field may have, such as `projectId`, are not here. */
const NAMES: Readonly<Record<string, string>> = {
  workflow_status: 'the run’s page',
  workflow_diagnose: 'the run’s page',
  workflow_run_wait: 'the run’s page',
  workflow_execution_get_steps: 'the run’s page',
  workflow_execution_get_step: 'the step’s panel',
  workflow_execution_list: 'the list of runs',
  workflow_execution_retry: 'a retry',
  workflow_execution_repair: 'a repair',
  workflow_execution_stop: 'a stop',
  workflow_execute: 'a new run',
  workflow_interact: 'a signal',
  workflow_approve: 'an approval',
  workflow_batch: 'a batch',
  workflow_health: 'the overview',
  workflow_stats: 'the flow’s page',
  workflow_list: 'the list of flows',
  workflow_schedule_list: 'the list of schedules',
  workflow_schedule_manage: 'the list of schedules',
  workflow_task_queues: 'the task queue',
  startDateFrom: '“Started from”',
  startDateTo: '“Started up to”',
  fromStep: 'the step to retry from',
  useLatestDefinition: `“${LATEST_FILE_LABEL}”`,
  workflowIdentifier: 'the workflow',
  atMost: 'the number that was previewed',
};

const ANY_NAME = new RegExp(`(^|[.!?] )?(?<![\\w./-])(${Object.keys(NAMES).join('|')})(?![\\w/-]|\\.\\w)`, 'g');
/** Messages put a user's own text, such as an error or an id, in straight or curly quotes. JSON within it does not end it. */
const QUOTED = /(“.*?”|"(?:.*?"(?=[.,;:!?)\]]*(?:\s|$)|['’]s\b)|.*))/s;
/** As the tools write a time. One that is part of an id, as a scheduled run's, is not matched. */
const TIME = /(?<=^|[\s(])\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g;

const SINGULAR = { were: 'was', are: 'is', have: 'has', wait: 'waits' };

function withoutNames(text: string, isAtStart: boolean): string {
  return text.replace(ANY_NAME, (_, opening: string | undefined, name: string) => {
    const words = NAMES[name] ?? name;
    const opensSentence = opening === '' ? isAtStart : opening !== undefined;
    return (opening ?? '') + (opensSentence ? words.charAt(0).toUpperCase() + words.slice(1) : words);
  });
}

const rephrased = (text: string, phrases: readonly Phrase[]): string =>
  phrases.reduce((soFar, [phrase, words]) => soFar.replace(phrase, words), text);

function plain(text: string, isAtStart: boolean): string {
  return withoutNames(rephrased(text, PHRASES), isAtStart)
    .replace(TIME, localTime)
    .replace(
      /\b1 ((?:other |open )?[a-z]+)\(s\)(?: (were|are|have|wait)\b)?/g,
      (_, noun: string, verb?: keyof typeof SINGULAR) => (verb ? `1 ${noun} ${SINGULAR[verb]}` : `1 ${noun}`),
    )
    .replace(/\b([a-z]+)\(s\)/g, '$1s');
}

export function inPageWords(message: string): string {
  return rephrased(message, LONG_PHRASES)
    .split(QUOTED)
    .map((part, index) => (index % 2 === 1 ? part : plain(part, index === 0)))
    .join('');
}
