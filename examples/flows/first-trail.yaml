# yaml-language-server: $schema=../../flow.schema.json
name: first-trail
description: Wait for a sensor that needs a moment to warm up, check its reading and store it. Needs no network or key.
steps:
  - id: power
    name: Switch the sensor on
    uses: file.write
    with: { path: 'sensors/${{ execution.id }}.txt', content: '0' }

  - id: measure
    name: Take a reading
    uses: command
    with:
      argv: [node, ../programs/sensor.mjs, '${{ steps.power.output.path }}']
    retry: { attempts: 3, delay: 1s }
    verify:
      - name: the reading is plausible
        that: fromJSON(output.stdout).celsius > -60 && fromJSON(output.stdout).celsius < 60
        message: The sensor read ${{ output.stdout }}, which cannot be right.
    write:
      - name: store the reading
        uses: file.write
        with: { path: reading.json, content: '${{ fromJSON(output.stdout) }}' }

  - id: report
    name: Word the report
    set: It is ${{ fromJSON(steps.measure.output.stdout).celsius }} °C.
output: ${{ steps.report.output }}
