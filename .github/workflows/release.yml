# Builds every file twice, on separate runners and without caches, and publishes
# them with SLSA provenance only if both builds agree. No job that runs the
# repository's code can sign or publish.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  kernel:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        copy: [first, second]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/setup-go@d35c59abb061a4a6fb18e82ac0862c26744d6ab5 # v5.5.0
        with:
          go-version-file: go.mod
          cache: false
      - run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends build-essential flex bison bc libelf-dev xz-utils
      - run: scripts/release kernel "$RUNNER_TEMP/dist"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: kernel-${{ matrix.copy }}-${{ matrix.runner }}
          path: ${{ runner.temp }}/dist
          if-no-files-found: error

  binaries:
    needs: kernel
    strategy:
      matrix:
        copy: [first, second]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/setup-go@d35c59abb061a4a6fb18e82ac0862c26744d6ab5 # v5.5.0
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          pattern: kernel-${{ matrix.copy }}-*
          merge-multiple: true
          path: ${{ runner.temp }}/dist
      - run: |
          scripts/release binaries "$RUNNER_TEMP/dist" "$GITHUB_REF_NAME" \
            "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: release-${{ matrix.copy }}
          path: ${{ runner.temp }}/dist
          if-no-files-found: error

  compare:
    needs: binaries
    runs-on: ubuntu-24.04
    outputs:
      subjects: ${{ steps.hash.outputs.subjects }}
    steps:
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          pattern: release-*
      - run: diff --recursive release-first release-second
      - id: hash
        working-directory: release-first
        run: |
          subjects=$(sha256sum -- * | base64 -w0)
          echo "subjects=$subjects" >>"$GITHUB_OUTPUT"

  provenance:
    needs: compare
    permissions:
      actions: read
      id-token: write
      contents: write # the generator asks for it even when it uploads nothing
    # By tag, not by commit: verifiers identify the generator by its tag.
    uses: slsa-framework/slsa-github-generator/.github/workflows/generator_generic_slsa3.yml@v2.1.0
    with:
      base64-subjects: ${{ needs.compare.outputs.subjects }}
      provenance-name: proofcell.intoto.jsonl

  publish:
    needs: [compare, provenance]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: release-first
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: ${{ needs.provenance.outputs.provenance-name }}
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          SUBJECTS: ${{ needs.compare.outputs.subjects }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          base64 -d <<<"$SUBJECTS" | sha256sum --check --strict
          gh release create "$GITHUB_REF_NAME" ./* --verify-tag --prerelease="$PRERELEASE" --generate-notes --notes \
            "The guest kernels are Linux (GPL-2.0), built unmodified from the source that kernels/install.go pins, with kernels/config."
