#cloud-config
# User data for a proofcell worker: Debian 13 on an AWS .metal instance.
# Replace each word in capitals on the right of a =, and in runcmd. Anyone on
# the instance can read user data, so it holds no secret.
package_update: true
package_upgrade: true
packages: [ca-certificates, git]

write_files:
  - path: /etc/proofcell/host.env
    permissions: "0644"
    content: |
      PROOFCELL_URL=https://github.com/OWNER/proofcell/releases/download/VERSION/proofcell-linux-amd64
      PROOFCELL_SHA256=HASH
      # A SecureString that holds the database's URL.
      SECRET_PARAMETER=/proofcell/db
      AWS_DEFAULT_REGION=REGION
      WORKER_FLAGS=--backend firecracker

runcmd:
  - [set, -e]
  - [git, init, --quiet, /opt/proofcell]
  - [git, -C, /opt/proofcell, fetch, --quiet, --depth=1, "https://github.com/OWNER/proofcell", COMMIT]
  - [git, -C, /opt/proofcell, checkout, --quiet, FETCH_HEAD]
  - [/opt/proofcell/scripts/host/provision, worker]

# A kernel that the upgrade brought runs only after a reboot.
power_state:
  mode: reboot
  condition: test "$(ls /lib/modules | sort -V | tail -n 1)" != "$(uname -r)"
