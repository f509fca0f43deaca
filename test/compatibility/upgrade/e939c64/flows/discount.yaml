name: discount
inputs:
  owner: { type: string }
steps:
  - {
      id: plan,
      uses: http,
      with: { method: POST, url: '${{ vars.URL }}/${{ inputs.owner }}/plan', body: { region: eu } },
    }
  - id: gate
    approval:
      fields:
        percent: { type: integer, maximum: 100 }
        region: { enum: [eu, us], default: '${{ steps.plan.output.body.echo.region }}' }
  - id: charge
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/${{ inputs.owner }}/charge', body: '${{ steps.gate.output.values }}' }
output: ${{ steps.charge.output.body.echo }}
