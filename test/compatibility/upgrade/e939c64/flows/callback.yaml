# Continues as new between its two callbacks. From then on, only the receipt tells a redelivery of the first.
name: callback
on:
  webhook:
    verify: token
    secret: ${{ secrets.HOOK }}
    signal: { name: result, executionId: callback }
steps:
  - { id: first, wait: { signal: result } }
  - id: laps
    forEach: ${{ range(8) }}
    concurrency: 1
    steps:
      - { id: lap, uses: http, with: { method: POST, url: '${{ vars.URL }}/callback/lap' } }
  - { id: second, wait: { signal: result } }
output: ${{ [steps.first.output.n, steps.second.output.n] }}
