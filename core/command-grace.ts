/** How long a command has to end after SIGTERM. It fits in the 5 s that a stopping worker gives its aborted actions. */
export const COMMAND_GRACE_MS = 4000;

/** How long a killed command's failure may take to reach Temporal. */
export const COMMAND_REPORTING_MS = 500;
