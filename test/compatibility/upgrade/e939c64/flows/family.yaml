name: family
inputs:
  owner: { type: string }
steps:
  - { id: first, workflow: member, with: { owner: '${{ inputs.owner }}', charges: false } }
  - { id: gate, wait: { signal: upgraded } }
  - { id: second, workflow: member, with: { owner: '${{ inputs.owner }}', charges: true } }
output: ['${{ steps.first.output }}', '${{ steps.second.output }}']
