# Every undo reads one large value, which crosses continue-as-new once.
name: undone
steps:
  - { id: page, uses: http, with: { method: POST, url: '${{ vars.URL }}/undone/large' } }
  - id: each
    forEach: ${{ range(8) }}
    concurrency: 1
    steps:
      - id: make
        uses: http
        with: { method: POST, url: '${{ vars.URL }}/undone/make', body: { id: '${{ item * 10 }}' } }
        undo:
          uses: http
          with:
            method: POST
            url: ${{ vars.URL }}/undone/unmake
            body:
              {
                item: '${{ item }}',
                id: '${{ output.body.echo.id }}',
                size: '${{ size(steps.page.output.body.page) }}',
              }
  - { id: gate, wait: { signal: upgraded } }
  - { id: end, fail: Called off. }
