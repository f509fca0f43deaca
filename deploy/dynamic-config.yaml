# Temporal reads this file again while it runs.

# Hands a step to the worker that scheduled it, with no trip through the task queue.
system.enableActivityEagerExecution:
  - value: true
