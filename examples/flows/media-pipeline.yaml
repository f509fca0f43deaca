# yaml-language-server: $schema=../../flow.schema.json
name: media-pipeline
description: Turn a text into a slide show, with an image and a caption file for each sentence, once a person approves the script.
inputs:
  film: { type: string, pattern: '^[a-z0-9-]+$', default: tides, description: Its folder under data/films. }
  text:
    type: string
    default: The Moon pulls on the sea. The Earth turns under the bulge. So the tide comes twice a day.
steps:
  - id: script
    name: Write the script
    set: ${{ inputs.text.split('.').map(line, line.trim()).filter(line, line != '') }}
    verify:
      - that: size(output) > 0
        message: The text has no sentence.
    write:
      - uses: file.write
        with: { path: 'films/${{ inputs.film }}/script.json', content: '${{ output }}' }

  - id: review
    name: Review the script
    approval:
      message: Render these ${{ size(steps.script.output) }} segments? ${{ join(steps.script.output, ' / ') }}
    timeout: 7d

  - id: render
    name: Render the segments
    forEach: ${{ steps.script.output }}
    as: line
    concurrency: 4
    steps:
      - id: draw
        name: Draw the title card
        uses: command
        with: { argv: [node, ../programs/media.mjs, card], stdin: { line: '${{ line }}', index: '${{ index }}' } }
      - id: files
        parallel:
          - id: image
            name: Store the image
            asset: image
            uses: file.write
            with: { path: 'films/${{ inputs.film }}/${{ index + 1 }}.svg', content: '${{ steps.draw.output.stdout }}' }
          - id: caption
            name: Store the caption
            asset: caption
            uses: file.write
            with:
              path: films/${{ inputs.film }}/${{ index + 1 }}.vtt
              content: |
                WEBVTT

                00:00.000 --> 00:04.000
                ${{ line.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;') }}

  - id: export
    name: Export the slide show
    uses: command
    with: { argv: [node, ../programs/media.mjs, page], stdin: { lines: '${{ steps.script.output }}' } }
    write:
      - uses: file.write
        with: { path: 'films/${{ inputs.film }}/index.html', content: '${{ output.stdout }}' }
output:
  page: films/${{ inputs.film }}/index.html
  images: ${{ steps.render.output.map(files, files.image.path) }}
