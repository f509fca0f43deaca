/**
 * The entry of `environments` that a run was started in, or null if none was chosen. It is absent if the project had no
 * `environments`, and a worker of any environment then takes the run's calls.
 */
export type RunEnvironment = string | null;
