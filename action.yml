# Inputs reach the scripts only as variables. docs/ci.md is the manual.
name: proofcell
description: Audit an MCP server in a sealed cell, upload SARIF and write the job summary.
branding:
  icon: shield
  color: green

inputs:
  target:
    description: What to audit, as for `proofcell audit`. A relative path starts at the workspace.
    default: .
  args:
    description: The server's arguments, one a line.
  env:
    description: The server's variables, one NAME=VALUE a line. {secret} stands for a decoy.
  command:
    description: How to start the server, where detection is not wanted.
  flags:
    description: Further flags of `proofcell audit`, one a line, each with its value.
  backend:
    description: The back ends to try, in order, with commas between.
  policy:
    description: The policy's path in the repository. It is read from the base branch, never from the checkout.
  policy-branch:
    description: The branch that holds the policy. By default a pull request's base, and otherwise the default branch.
  fail-on:
    description: The least severity of a confirmed finding that fails. By default the policy's, or high.
  fail-on-inconclusive:
    description: Whether an inconclusive audit fails the step.
    default: "true"
  upload-sarif:
    description: Whether to upload to code scanning, which needs the permission security-events write.
    default: "true"
  category:
    description: Tells apart the uploads of several audits.
    default: proofcell
  untrusted:
    description: Whether the target comes from a stranger, and so must pass `proofcell admit` and is fetched without the runner's logins.
    default: "false"
  issue-field:
    description: Take the target from the field with this label in the issue's form. Implies untrusted.
  git-hosts:
    description: The hosts on which a stranger may name a repository.
  oci-hosts:
    description: The hosts on which a stranger may name an image.
  version:
    description: The release to download. By default the tag that the action is used by; without one, it is built from source.
  sha256:
    description: The hash that the release's binary must have. By default the one in its SHA256SUMS.
  release-url:
    description: The folder that holds the release's files, for a mirror.
  binary:
    description: The path of a proofcell that is on the runner already.
  firecracker:
    description: The URL or file of the pinned Firecracker release, for a mirror.
  kernel:
    description: The URL or path of the guest kernel or its source, as for `proofcell setup`.
  advisories:
    description: true for OSV's own exports, false for none, or URLs and paths of exports, one a line.
    default: "true"
  cache:
    description: true, false, or auto, which caches except for a fork's pull request and a stranger's target.
    default: auto
  sudo:
    description: Whether to audit as root. With auto, wherever sudo asks for no password.
    default: auto
  token:
    description: Reads the policy from the repository, and uploads SARIF.
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, fail or inconclusive; refused for a stranger's target that is not allowed; error if the audit broke.
    value: ${{ steps.audit.outputs.verdict }}
  score:
    description: 0 to 10, the lowest over several servers. Empty if one has none.
    value: ${{ steps.audit.outputs.score }}
  risk:
    description: low, medium, unknown, high or critical; the last of these over several servers.
    value: ${{ steps.audit.outputs.risk }}
  backend:
    description: The back end that was used.
    value: ${{ steps.audit.outputs.backend }}
  reports:
    description: The folder that holds the files below.
    value: ${{ steps.audit.outputs.reports }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.audit.outputs.json }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.audit.outputs.sarif }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.audit.outputs.html }}
  markdown:
    description: The path of the summary, which is safe to post as a comment. It exists for every verdict.
    value: ${{ steps.audit.outputs.markdown }}

runs:
  using: composite
  steps:
    - id: plan
      name: Plan the set-up
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/plan"'
      env:
        ACTION_REF: ${{ github.action_ref }}
        INPUT_ADVISORIES: ${{ inputs.advisories }}
        INPUT_BACKEND: ${{ inputs.backend }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_FAIL_ON_INCONCLUSIVE: ${{ inputs.fail-on-inconclusive }}
        INPUT_FIRECRACKER: ${{ inputs.firecracker }}
        INPUT_ISSUE_FIELD: ${{ inputs.issue-field }}
        INPUT_KERNEL: ${{ inputs.kernel }}
        INPUT_RELEASE_URL: ${{ inputs.release-url }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_SUDO: ${{ inputs.sudo }}
        INPUT_UNTRUSTED: ${{ inputs.untrusted }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
        INPUT_VERSION: ${{ inputs.version }}

    - id: policy
      name: Read the policy from the base branch
      if: inputs.policy != ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/policy"'
      env:
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_POLICY_BRANCH: ${{ inputs.policy-branch }}
        INPUT_TOKEN: ${{ inputs.token }}

    - id: programs
      name: Restore the programs
      if: steps.plan.outputs.programs-key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.plan.outputs.programs-key }}
        path: ${{ steps.plan.outputs.programs-paths }}

    - id: advisories
      name: Restore the advisories
      if: steps.plan.outputs.advisories-key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.plan.outputs.advisories-key }}
        path: ${{ steps.plan.outputs.advisories-path }}

    - name: Install Go
      if: steps.plan.outputs.go != '' && steps.programs.outputs.cache-hit != 'true'
      uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with:
        go-version: ${{ steps.plan.outputs.go }}
        cache: false

    - id: install
      name: Install what is missing
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/install"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_ADVISORIES: ${{ inputs.advisories }}
        INPUT_FIRECRACKER: ${{ inputs.firecracker }}
        INPUT_KERNEL: ${{ inputs.kernel }}
        INPUT_RELEASE_URL: ${{ inputs.release-url }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        PLAN_BINARY: ${{ steps.plan.outputs.binary }}
        PLAN_HOME: ${{ steps.plan.outputs.home }}
        PLAN_KVM: ${{ steps.plan.outputs.kvm }}
        PLAN_SUDO: ${{ steps.plan.outputs.sudo }}
        PLAN_VERSION: ${{ steps.plan.outputs.version }}

    # Both are saved now, before anything of the target has run.
    - name: Save the programs
      if: steps.plan.outputs.programs-key != '' && steps.programs.outputs.cache-hit != 'true' && steps.install.outputs.programs == 'new'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.plan.outputs.programs-key }}
        path: ${{ steps.plan.outputs.programs-paths }}

    - name: Save the advisories
      if: steps.plan.outputs.advisories-key != '' && steps.install.outputs.advisories == 'new'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.plan.outputs.advisories-key }}
        path: ${{ steps.plan.outputs.advisories-path }}

    - id: audit
      name: Audit
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/audit"'
      env:
        BASE_POLICY: ${{ steps.policy.outputs.file }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BACKEND: ${{ inputs.backend }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_GIT_HOSTS: ${{ inputs.git-hosts }}
        INPUT_ISSUE_FIELD: ${{ inputs.issue-field }}
        INPUT_OCI_HOSTS: ${{ inputs.oci-hosts }}
        INPUT_TARGET: ${{ inputs.target }}
        PLAN_BINARY: ${{ steps.plan.outputs.binary }}
        PLAN_HOME: ${{ steps.plan.outputs.home }}
        PLAN_SUDO: ${{ steps.plan.outputs.sudo }}
        PLAN_UNTRUSTED: ${{ steps.plan.outputs.untrusted }}

    - name: Upload SARIF
      if: inputs.upload-sarif == 'true' && steps.audit.outputs.sarif != ''
      uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
      with:
        sarif_file: ${{ steps.audit.outputs.sarif }}
        category: ${{ inputs.category }}
        token: ${{ inputs.token }}

    - name: Enforce the verdict
      if: ${{ !cancelled() && steps.audit.outcome == 'success' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/enforce"'
      env:
        INPUT_FAIL_ON_INCONCLUSIVE: ${{ inputs.fail-on-inconclusive }}
        VERDICT: ${{ steps.audit.outputs.verdict }}
