# shellcheck shell=bash
# What the steps of action.yml share.
set -euo pipefail

# The same in every run, since a cache's paths are part of its identity.
setup=$RUNNER_TEMP/proofcell

# annotate LEVEL TEXT keeps the text on one line, so that it can start no other workflow command.
annotate() {
	local text=${2//%/%25}
	text=${text//$'\r'/%0D}
	printf '::%s title=proofcell::%s\n' "$1" "${text//$'\n'/%0A}"
}

fail() {
	annotate error "$*"
	exit 1
}

# output NAME LINE... sets an output of this step.
output() {
	local end
	end=end-$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
	printf '%s\n' "$1<<$end" "${@:2}" "$end" >>"$GITHUB_OUTPUT"
}

# lines TEXT prints the lines that are not blank, trimmed.
lines() { sed -E 's/^[[:space:]]+|[[:space:]]+$//g; /^$/d' <<<"$1"; }

# event FILTER reads from the event that started the workflow.
event() { jq -r "$1" "$GITHUB_EVENT_PATH"; }

# is_own HOME tells the action's folder from a PROOFCELL_HOME that the runner keeps.
is_own() { [[ $1 == "$setup/home" ]]; }
