name: report
inputs:
  team: { type: string }
steps:
  - { id: send, uses: http, with: { method: POST, url: '${{ vars.URL }}/report/${{ inputs.team }}' } }
output: ${{ inputs.team }}
