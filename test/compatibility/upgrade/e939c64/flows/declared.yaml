name: declared
inputs:
  team: { type: string }
on:
  schedule:
    - { id: leap, cron: '0 9 29 2 *', timezone: Europe/Paris, input: { team: ops } }
steps:
  - { id: send, uses: http, with: { method: POST, url: '${{ vars.URL }}/declared/${{ inputs.team }}' } }
output: ${{ inputs.team }}
