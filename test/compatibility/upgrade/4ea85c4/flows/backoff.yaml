name: backoff
steps:
  - id: call
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/backoff/busy' }
    retry: { attempts: 20, delay: 15s, backoff: 1 }
output: ${{ steps.call.output.status }}
