# Temporal reads this file again while it runs.

# Hands a step to the worker that scheduled it, with no trip through the task queue.
system.enableActivityEagerExecution:
  - value: true

# PostgreSQL stores no longer id. By default Temporal accepts one, and then fails to start its workflow without saying why.
limit.maxIDLength:
  - value: 255

# One machine needs no more, and Temporal then keeps a rate limit exactly by itself.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
