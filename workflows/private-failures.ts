import { WellFormedFailureConverter } from './failure-converter.js';

/** Moves a failure's message and stack into a payload, where a codec can encrypt them. The SDK loads this by its path. */
export const failureConverter = new WellFormedFailureConverter({ encodeCommonAttributes: true });
