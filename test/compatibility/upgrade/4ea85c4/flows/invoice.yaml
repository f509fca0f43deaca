# Until the upgrade, it fails for everyone but ann.
name: invoice
inputs:
  who: { type: string }
steps:
  - { id: draft, uses: http, with: { method: POST, url: '${{ vars.URL }}/${{ inputs.who }}/draft' } }
  - id: charge
    if: inputs.who != 'ann'
    uses: http
    with:
      method: POST
      url: ${{ vars.URL }}/${{ inputs.who }}/charge
      body: { draft: '${{ steps.draft.output.status }}', link: '${{ execution.url }}' }
