name: pushed
inputs:
  sha: { type: string }
on:
  webhook: { verify: token, secret: '${{ secrets.HOOK }}' }
steps:
  - { id: deploy, uses: http, with: { method: POST, url: '${{ vars.URL }}/pushed/${{ inputs.sha }}' } }
