name: booking
steps:
  - id: book
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/booking/book' }
    undo: { uses: http, with: { method: POST, url: '${{ vars.URL }}/booking/unbook' } }
  - { id: stay, sleep: 1h }
