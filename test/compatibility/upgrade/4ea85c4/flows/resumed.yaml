name: resumed
steps:
  - { id: note, uses: http, with: { method: POST, url: '${{ vars.URL }}/resumed/note' } }
  - id: reserve
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/resumed/reserve' }
    undo: { uses: http, with: { method: POST, url: '${{ vars.URL }}/resumed/release' } }
  - { id: gate, wait: { signal: upgraded } }
  - id: each
    forEach: ${{ range(8) }}
    concurrency: 1
    steps:
      - { id: send, uses: http, with: { method: POST, url: '${{ vars.URL }}/resumed/${{ item }}' } }
  - { id: last, uses: http, with: { method: POST, url: '${{ vars.URL }}/resumed/once' } }
