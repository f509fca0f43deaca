name: exclusive
inputs:
  who: { type: string }
concurrency: { limit: 1 }
steps:
  - { id: enter, uses: http, with: { method: POST, url: '${{ vars.URL }}/slot/${{ inputs.who }}-in' } }
  - { id: hold, wait: { signal: upgraded } }
  - { id: leave, uses: http, with: { method: POST, url: '${{ vars.URL }}/slot/${{ inputs.who }}-out' } }
