name: saga
steps:
  - { id: page, uses: http, with: { method: POST, url: '${{ vars.URL }}/saga/large' } }
  - id: reserve
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/saga/reserve' }
    undo: { uses: http, with: { method: POST, url: '${{ vars.URL }}/saga/release' } }
  - { id: charge, uses: http, with: { method: POST, url: '${{ vars.URL }}/saga/charge' } }
output: ${{ size(steps.page.output.body.page) }}
