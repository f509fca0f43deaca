# yaml-language-server: $schema=../../flow.schema.json
name: release
description: Take a commit through staging and a person's approval to production. In whatever order releases are approved, an older one never lands on a newer.
inputs:
  sha: { type: string, pattern: '^[0-9a-f]{7,40}$', description: One that begins with `bad` fails its health check. }
on:
  # GitHub's pushes, at POST /hooks/release. Until STEPTRAIL_SECRET_GITHUB_HOOK is set, it answers 503.
  webhook:
    verify: github
    secret: ${{ secrets.GITHUB_HOOK }}
    if: request.body.?ref.orValue('') == 'refs/heads/main' && !request.body.?deleted.orValue(false)
    input: { sha: '${{ request.body.after }}' }
steps:
  # Of the pushes that come while staging is busy, only the newest goes on. The others fail here as SUPERSEDED.
  - id: staging
    name: Deploy to staging
    workflow: deploy
    with: { sha: '${{ inputs.sha }}', environment: staging }

  # No slot is held here, so a release that waits for a person holds up no other.
  - id: sign_off
    name: Approve the release
    approval:
      message: ${{ inputs.sha }} is healthy on staging. Deploy it to production?
      fields:
        percent: { type: integer, minimum: 1, maximum: 100, default: 10, description: Its share of the traffic. }
      # A file stands for the team's chat. docs/reference/approvals.md shows the same with `http`.
      notify:
        uses: file.write
        with:
          path: approvals.log
          append: true
          content: |
            ${{ approval.message }} Run: steptrail approve ${{ execution.id }}
    timeout: 2d

  # This fails as SUPERSEDED, and deploys nothing, once a later release has been approved.
  - id: production
    name: Deploy to production
    workflow: deploy
    with: { sha: '${{ inputs.sha }}', environment: production, percent: '${{ steps.sign_off.output.values.percent }}' }
output: ${{ inputs.sha }} has ${{ steps.sign_off.output.values.percent }}% of production, approved by ${{ steps.sign_off.output.by }}.
