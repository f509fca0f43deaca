# yaml-language-server: $schema=../../flow.schema.json
name: order-saga
description: Reserve stock, charge and ship, with a file for each record. An order that cannot be shipped is refunded and released.
inputs:
  order: { type: string, pattern: '^[A-Za-z0-9-]+$', default: A-1 }
  quantity: { type: integer, minimum: 1, default: 2 }
  country: { type: string, default: FR, description: 'Only DE, FR and NL can be shipped to.' }
steps:
  - id: reserve
    name: Reserve the stock
    uses: file.write
    with:
      path: orders/${{ inputs.order }}/stock.json
      content: { state: reserved, quantity: '${{ inputs.quantity }}' }
    undo:
      uses: file.write
      with: { path: '${{ output.path }}', content: { state: released } }

  - id: charge
    name: Charge the card
    uses: file.write
    with:
      path: orders/${{ inputs.order }}/payment.json
      content: { state: charged, cents: '${{ inputs.quantity * 1999 }}' }
    undo:
      uses: file.write
      with: { path: '${{ output.path }}', content: { state: refunded } }

  - id: carrier
    name: Find a carrier
    set: "${{ {'DE': 'rail', 'FR': 'road', 'NL': 'barge'}[?inputs.country].orValue(null) }}"
    verify:
      - that: output != null
        message: No carrier ships to ${{ inputs.country }}.

  - id: ship
    name: Ship the order
    uses: file.write
    with:
      path: orders/${{ inputs.order }}/shipment.json
      content: { state: shipped, carrier: '${{ steps.carrier.output }}' }
onFailure:
  - id: apologise
    name: Tell the customer
    uses: file.write
    with:
      path: orders/${{ inputs.order }}/notice.txt
      content: Order ${{ inputs.order }} was called off. ${{ error.message }}
output: Order ${{ inputs.order }} goes by ${{ steps.carrier.output }}.
