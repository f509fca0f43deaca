name: local
local: true
steps:
  - { id: before, uses: http, with: { method: POST, url: '${{ vars.URL }}/local/before', body: { n: 1 } } }
  - { id: gate, wait: { signal: upgraded } }
  - id: after
    uses: http
    with:
      { method: POST, url: '${{ vars.URL }}/local/after', body: { n: '${{ steps.before.output.body.echo.n + 1 }}' } }
output: ${{ steps.after.output.body.echo.n }}
