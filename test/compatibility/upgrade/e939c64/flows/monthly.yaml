name: monthly
steps:
  - { id: nothing, set: 1 }
