# It sends its own id, so under another id a retry would find its first step changed.
name: member
inputs:
  owner: { type: string }
  charges: { type: boolean }
steps:
  - id: plan
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/${{ inputs.owner }}/plan', body: { id: '${{ execution.id }}' } }
  - id: charge
    if: ${{ inputs.charges }}
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/${{ inputs.owner }}/charge' }
output: ${{ execution.id }}
