# Continues as new before the upgrade and after it, and carries an offloaded value all the way.
name: items
steps:
  - { id: page, uses: http, with: { method: POST, url: '${{ vars.URL }}/items/large' } }
  - id: each
    forEach: ${{ range(12) }}
    concurrency: 1
    steps:
      - { id: gate, if: item == 6, wait: { signal: upgraded } }
      - {
          id: send,
          uses: http,
          with: { method: POST, url: '${{ vars.URL }}/items/${{ item }}', body: '${{ [item] }}' },
        }
output:
  sent: ${{ steps.each.output.map(each, each.body.echo[0]) }}
  page: ${{ steps.page.output.body.page }}
