/** What a page says in place of the tools' advice to an agent. `inPageWords` applies these, each list in its order. */

export const LATEST_FILE_LABEL = 'Use the file as it is now';

/** As in "This run would …". */
export const HAZARD_WORDS: Readonly<Record<string, string>> = {
  repeats_finished_work: 'repeat a write that was finished and not undone',
  outcome_unknown: 'repeat a write that may have had its effect already',
  cleanup_failed: 'repeat work whose undo failed, so that the first effect may still stand',
  drops_messages: 'forget signals or updates that had been accepted',
  parent_went_on: 'redo a child whose parent has continued without it',
  superseded: 'continue although a newer run has replaced it',
};

export type Phrase = readonly [RegExp, string];

/** These may span a quoted part of the message. */
export const LONG_PHRASES: readonly Phrase[] = [
  [/\bOnly if a person agrees to that, add accept \[.*?\]\./g, 'You will be asked to accept that.'],
  [/ To go ahead even so, give accept \[.*?\]\./g, ''],
  [/ Show the person that, with any approvers .*$/g, ''],
  [/ workflow_list gives the input schema of .*$/g, ''],
  [
    /\bThat idempotencyKey was used for .*$/g,
    'The signal had arrived already, with the earlier input. Nothing more was sent.',
  ],
  [
    /: since the run \S+ it has been (retried, reset or started anew), and its run is now .*$/g,
    ': it has been $1 since this page read it.',
  ],
  [
    /\bwhich is over atMost \((\d+)\), so nothing was changed\..*$/g,
    'which is more than the $1 that were shown, so nothing was changed. Open the preview again.',
  ],
];

export const PHRASES: readonly Phrase[] = [
  // Retries and repairs
  [new RegExp(`\\b(?:${Object.keys(HAZARD_WORDS).join('|')}): `, 'g'), ''],
  [/\b(?:Add|Give) useLatestDefinition\b/g, `Tick “${LATEST_FILE_LABEL}”`],
  [/\bGive (?:fromStep|step) (\d+) to go back\b/g, 'Choose step $1 to go back'],
  [/\bGive fromStep or repeat to run\b/g, 'Choose a step to run'],
  [/\b(are all open|To go back even so)[.,] [Gg]ive step\b/g, '$1, choose a step'],
  [/\bretry with fromStep at that step\b/g, 'retry from that step'],
  [/\bname the step in repeat\b/g, 'retry from that step'],
  [/\bname its path in repeat\b/g, 'choose the step and retry from it'],
  [/\bUse fromStep\b/g, 'Choose a step and retry from it'],
  [/\bwith fromStep (\d+)/g, 'from step $1'],
  [/\bwith fromStep\b/g, 'from that step'],
  [/\bA retry needs fromStep\b/g, 'To retry, choose the step to go back to'],
  [/ If it stands, name its path in keep\./g, ''],
  [/ Also name in keep the paths that the last retry kept\./g, ' A write that the last retry kept may be stale again.'],
  [/ reapplySignals delivers its own signals again\./g, ''],
  [/\bretry_now(?= does not fit| fits| or )/g, '“Retry now”'],
  [/\babandon_attempt(?= does not fit| fits| or )/g, '“Abandon the attempt”'],
  [/\bworkflow_execution_retry retries a closed one\b/g, 'Retry it instead'],
  [/, with `input` if it takes one\./g, ', with an input if it takes one.'],

  // Groups and batches
  [/ (?:To act, give|If all are meant, give) atMost[^.]*\./g, ''],
  [/ (?:To leave those out, give a variant's groupId|Make the same call again to go on)\./g, ''],
  [
    / (?:Call again with only remainingIds|If workflow_health still shows it|List it with workflow_execution_list)[^.]*\./g,
    '',
  ],
  [/\bThat is no groupId, .*/g, 'This link is damaged. The overview has each cause as it is now.'],
  [/\bGive a groupId from this one's workflow_health\b/g, 'Take a link from this one’s overview'],
  [/\bworkflow_health gives the groups\b/g, 'The overview has the causes'],

  // Scopes
  [/\bworkflow_batch is not offered/g, 'No batch is offered'],
  [/\bworkflow_execution_(repair|retry|stop) is not offered/g, 'No $1 is offered'],
  [/\bworkflow_approve is not offered/g, 'No decision is offered'],
  [/\bworkflow_\w+ is not offered/g, 'An action is not offered'],
  [/\bworkflow_\w+ needs the scope\b/g, 'This needs the scope'],

  // Reading on
  [/\bworkflow_diagnose replays any one\b/g, 'Opening a run replays it'],
  [/\bworkflow_diagnose says what to do\b/g, 'its page says what to do'],
  [/\bworkflow_execution_list pages through all\b/g, 'The list of runs has them all'],
  [/ For a child's approval, workflow_diagnose gives the id and the path\./g, ''],
  [/ Give that runId to read further back\./g, ' Open that run to read further back.'],
  [/ Give workflowIdentifier for one of them\./g, ' Each has a page of its own.'],
  [/ (?:Give workflowIdentifier to read every history|Narrow by workflowIdentifier)\./g, ''],
  [/\bNarrow it by workflowId or by dates\b/g, 'Narrow it by workflow or by dates'],
  [/\bCall again(?: with(?:out)? cursor| to read on| once one does)?\./g, 'The page tries again by itself.'],
  [/\bThe notices say why\b/g, 'The reason is below'],
  [/\bjudged by Describe and by\b/g, 'judged by their pending work and by'],
  [/ (?:Wait with workflow_run_wait|workflow_[a-z_]+ (?:gives|tells|shows|names|with a limit) [^.]*)\./g, ''],
];
