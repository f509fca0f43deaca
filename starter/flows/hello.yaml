# yaml-language-server: $schema=../flow.schema.json
name: hello
description: Greet someone, check the greeting and store it.
inputs:
  name: { type: string, default: world }
steps:
  - id: greet
    name: Write the greeting
    set: Hello, ${{ inputs.name }}!
    verify:
      - that: size(output) <= 100
        message: The name is too long for a greeting.
    write:
      - uses: file.write
        with: { path: greeting.txt, content: '${{ output }}' }
output: ${{ steps.greet.output }}
