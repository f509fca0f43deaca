name: forwarded
steps:
  - id: gate
    approval:
      fields:
        percent: { type: integer }
  - { id: bill, workflow: invoice, with: { who: 'off${{ steps.gate.output.values.percent }}' } }
