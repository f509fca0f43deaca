name: invoices
steps:
  - id: link
    uses: http
    with: { method: POST, url: '${{ vars.URL }}/invoices/link', body: { to: '${{ execution.url }}' } }
  - id: each
    forEach: [ann, bob, cy]
    concurrency: 1
    steps:
      - { id: bill, workflow: invoice, with: { who: '${{ item }}' } }
