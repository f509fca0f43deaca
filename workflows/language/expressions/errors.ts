export class ExpressionError extends Error {}

/** Unlike other errors, `||` and `&&` never absorb this one. */
export class BudgetExceeded extends ExpressionError {}
