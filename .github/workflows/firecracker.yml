# Runs the Firecracker tests and the benchmark on a runner with KVM, with the
# pinned release and guest kernel, and keeps the figures.
name: firecracker

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: firecracker-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  kvm:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    permissions:
      contents: read
    env:
      CGO_ENABLED: "0"
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/setup-go@d35c59abb061a4a6fb18e82ac0862c26744d6ab5 # v5.5.0
        with:
          go-version-file: go.mod
          cache: false
      - name: Refuse a runner on which the tests would be emulated
        run: |
          test -c /dev/kvm
          grep -qwE 'vmx|svm' /proc/cpuinfo
      - name: Build
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y --no-install-recommends \
            build-essential flex bison bc libelf-dev xz-utils bubblewrap socat ripgrep
          go build -o "$RUNNER_TEMP/bin/" ./cmd/proofcell ./scripts/bench
          sudo install "$RUNNER_TEMP"/bin/{proofcell,bench} /usr/local/bin
      # The jailer needs root, and a home that only root can write.
      - name: Install Firecracker and the guest kernel
        run: sudo -H proofcell setup firecracker kernel
      - name: Test
        run: |
          run_tests() {
            sudo -H env "PATH=$PATH" CGO_ENABLED=0 GOFLAGS=-buildvcs=false PROOFCELL_REQUIRE=firecracker \
              go test -timeout 60m -p 1 "$@"
          }
          run_tests ./vmm/... ./kernels/... ./sandbox/...
          # The others need Debian's browser and database engines.
          run_tests -run '(EveryBackEnd|EachBackend|Cases|Hostile|Triggers|Cloned|Mount$|Secret.*Seen)/firecracker' \
            -skip 'Browser|Engine' ./probe ./cmd/proofcell
      - name: Benchmark
        run: |
          {
            git log -1 --format=%H
            lscpu | grep -E '^(Model name|CPU\(s\))'
            uname -r
            sudo -H proofcell doctor
            sudo -H env "PATH=$PATH" bench --rounds 5
          } | tee "$RUNNER_TEMP/figures.txt"
          sed 's/^/    /' "$RUNNER_TEMP/figures.txt" >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: figures-${{ github.sha }}
          path: ${{ runner.temp }}/figures.txt
          retention-days: 90
