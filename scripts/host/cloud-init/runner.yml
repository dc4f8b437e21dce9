#cloud-config
# User data for a GitHub Actions runner that takes one job and powers off:
# Debian 13 on an AWS .metal instance, which must terminate on shutdown.
# Replace each word in capitals on the right of a =, and in runcmd. Anyone on
# the instance can read user data, so it holds no secret.
package_update: true
packages: [ca-certificates, git]

write_files:
  - path: /etc/proofcell/host.env
    permissions: "0644"
    content: |
      PROOFCELL_URL=https://github.com/OWNER/proofcell/releases/download/VERSION/proofcell-linux-amd64
      PROOFCELL_SHA256=HASH
      RUNNER_URL=https://github.com/actions/runner/releases/download/vNUMBER/actions-runner-linux-x64-NUMBER.tar.gz
      RUNNER_SHA256=HASH
      # A SecureString that holds this runner's just-in-time configuration.
      SECRET_PARAMETER=/proofcell/runner/NAME
      AWS_DEFAULT_REGION=REGION

runcmd:
  - [set, -e]
  - [git, init, --quiet, /opt/proofcell]
  - [git, -C, /opt/proofcell, fetch, --quiet, --depth=1, "https://github.com/OWNER/proofcell", COMMIT]
  - [git, -C, /opt/proofcell, checkout, --quiet, FETCH_HEAD]
  - [/opt/proofcell/scripts/host/provision, runner]
  - [touch, /run/proofcell-provisioned]

# A machine that could not be provisioned would otherwise idle at a metal instance's price.
power_state:
  mode: poweroff
  condition: test ! -e /run/proofcell-provisioned
