# The deposit is kept by a retry that asks again, with the value of the first decision.
name: reasked
steps:
  - { id: gate, approval: { message: 'How much?', fields: { percent: { type: integer } } } }
  - id: deposit
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/reasked/deposit', body: '${{ steps.gate.output.values }}' }
  - id: charge
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/reasked/charge', body: '${{ steps.gate.output.values }}' }
output: ${{ steps.charge.output.body.echo }}
