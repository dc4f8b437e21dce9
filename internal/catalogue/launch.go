package catalogue

import (
	"encoding/json"
	"slices"
	"strings"

	"proofcell/internal/cache"
	"proofcell/internal/finding"
	"proofcell/internal/report"
)

// A launch tells the ways of starting a server apart. How the audit was judged and bounded is no part of it.
type launch struct {
	given   string // a hash of what the report says was given
	secrets string // a keyed hash of the values that the report leaves out, or "" if there are none
}

// unknownSecrets starts the secrets of a result that was stored without a hash of them.
const unknownSecrets = "unknown:"

func launchOf(r *report.Report, secrets string) launch {
	given := r.Server.Launch.Given
	given.Env = slices.Sorted(slices.Values(given.Env))
	// These two only say which artifact is meant.
	given.Launcher.Registry = ""
	given.Launcher.SHA256 = ""
	text, _ := json.Marshal(given) // it is all text
	return launch{cache.Key(storedAddress("", r.Target.Ref).Extras, string(text)), secrets}
}

// repeats reports whether l starts a server as an earlier launch did. Known secrets are taken to repeat unknown ones,
// or no audit could ever clear a failure that has those.
func (l launch) repeats(earlier launch) bool {
	replacesUnknown := strings.HasPrefix(earlier.secrets, unknownSecrets) && !strings.HasPrefix(l.secrets, unknownSecrets)
	return l.given == earlier.given && (l.secrets == earlier.secrets || replacesUnknown)
}

// clears reports whether a pass has looked for all that made an earlier audit of the same launch fail, and is clean by its standard.
func clears(pass, failure *report.Report) bool {
	if slices.ContainsFunc(pass.Findings, failure.Fails) {
		return false // it passed only under a laxer --fail-on
	}
	for _, f := range failure.Findings {
		if failure.Fails(f) && !lookedFor(pass, failure, f) {
			return false
		}
	}
	return true
}

// lookedFor reports whether a pass could have found one of a failure's findings.
func lookedFor(pass, failure *report.Report, f finding.Finding) bool {
	switch f.Class {
	case finding.License:
		allowed := func(license string) bool { return !slices.Contains(pass.Audit.DenyLicenses, license) }
		return !slices.ContainsFunc(failure.Audit.DenyLicenses, allowed)
	case finding.VulnerableDependency:
		return pass.Audit.Advisories >= failure.Audit.Advisories
	}
	// A fix may make a tool refuse the probe's calls, but the artifact is the same, so there was none.
	return !slices.Contains(pass.Coverage.Unreached, f.Tool) || slices.Contains(failure.Coverage.Unreached, f.Tool)
}
