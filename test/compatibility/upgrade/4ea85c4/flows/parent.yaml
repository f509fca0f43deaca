# Its branches send commands of several kinds in one workflow task, so it replays only if their order has not changed.
name: parent
steps:
  - id: all
    parallel:
      - { id: kid, workflow: child, with: { n: 20 } }
      - { id: left, uses: http, with: { method: POST, url: '${{ vars.URL }}/parent/left', body: [left] } }
      - { id: right, uses: http, with: { method: POST, url: '${{ vars.URL }}/parent/right', body: [right] } }
      - { id: nap, sleep: 10ms }
  - { id: after, uses: http, with: { method: POST, url: '${{ vars.URL }}/parent/after' } }
output: ${{ [steps.kid.output, steps.left.output.body.echo[0], steps.right.output.body.echo[0]] }}
