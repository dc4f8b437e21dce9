# Audits the repository's own server. Copy it to .github/workflows, and put the
# action's repository and release in place of OWNER/proofcell@v1.0.0.
name: audit

on:
  pull_request:
  push:
    branches: [main] # fills the cache that pull requests read

permissions: {}

jobs:
  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      security-events: write
      actions: read # a private repository's upload needs it
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: audit
        uses: OWNER/proofcell@v1.0.0
        with:
          policy: .github/proofcell.yml
          env: API_KEY={secret}
      - if: ${{ !cancelled() && steps.audit.outputs.reports != '' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: proofcell
          path: ${{ steps.audit.outputs.reports }}
