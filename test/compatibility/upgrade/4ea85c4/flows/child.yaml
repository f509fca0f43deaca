name: child
inputs:
  n: { type: integer }
steps:
  - { id: before, uses: http, with: { method: POST, url: '${{ vars.URL }}/child/before' } }
  - { id: gate, wait: { signal: upgraded } }
  - { id: after, uses: http, with: { method: POST, url: '${{ vars.URL }}/child/after' } }
output: ${{ inputs.n + steps.gate.output }}
