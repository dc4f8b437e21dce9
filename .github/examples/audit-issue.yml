# Audits the server that a new issue names, and answers there. Copy it to
# .github/workflows and forms/audit.yml to .github/ISSUE_TEMPLATE, and put the
# action's repository and release in place of OWNER/proofcell@v1.0.0.
#
# Anyone can start it, so give it a repository of its own, with no secrets.
name: audit on request

on:
  issues:
    types: [opened]

permissions: {}

jobs:
  # Runs the stranger's server, with no permission, no secret and no checkout.
  audit:
    if: contains(github.event.issue.body, '### Server to audit')
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions: {}
    concurrency: audit-for-${{ github.event.issue.user.id }} # one at a time for each person
    steps:
      - id: audit
        uses: OWNER/proofcell@v1.0.0
        continue-on-error: true # a failed audit is an answer too
        with:
          issue-field: Server to audit
          git-hosts: github.com gitlab.com
          oci-hosts: ghcr.io docker.io
          backend: firecracker,gvisor
          upload-sarif: false
          token: ""
      - if: steps.audit.outputs.reports != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: proofcell
          path: ${{ steps.audit.outputs.reports }}
          retention-days: 30

  # Holds the write token, and only passes a file on.
  answer:
    needs: audit
    if: ${{ !cancelled() && needs.audit.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      issues: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # there is none if the audit's job broke
        with:
          name: proofcell
          path: ${{ runner.temp }}/reports
      - name: Answer
        shell: bash
        env:
          ISSUE: ${{ github.event.issue.number }}
          TOKEN: ${{ github.token }}
        run: |
          {
            head -c 60000 "$RUNNER_TEMP/reports/report.md" || echo 'The audit could not be run.'
            printf '\n[The log and the full reports](%s)\n' "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          } | jq --raw-input --slurp '{body: .}' |
            curl --fail --silent --show-error --output /dev/null --json @- \
              --header @<(printf 'Authorization: Bearer %s' "$TOKEN") \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$ISSUE/comments"
