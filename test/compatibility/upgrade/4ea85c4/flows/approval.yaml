name: approval
steps:
  - { id: quote, uses: http, with: { method: POST, url: '${{ vars.URL }}/approval/quote', body: { price: 10 } } }
  - {
      id: gate,
      approval: { message: 'Pay ${{ steps.quote.output.body.echo.price }}?', approvers: [lead] },
      timeout: 1h,
    }
  - {
      id: pay,
      uses: http,
      with: { method: POST, url: '${{ vars.URL }}/approval/pay', body: '${{ steps.quote.output.body.echo }}' },
    }
output: ${{ [steps.gate.output.by, steps.pay.output.body.echo.price] }}
