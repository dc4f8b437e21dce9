package scan

import (
	"testing"

	"proofcell/internal/fault"
	"proofcell/internal/finding"
)

func TestLicenses(t *testing.T) {
	facts := run(t, npmTarget())
	expect(t, parameters(facts.Licenses(nil)))
	expect(t, parameters(facts.Licenses([]string{"GPL-*", "MIT", "NOASSERTION"})), "@acme/server", "real", "util", "web")

	found := facts.Licenses([]string{"GPL-3.0"})
	expect(t, parameters(found), "util")
	if f := found[0]; f.Confidence != finding.Confirmed || f.Evidence.File != "package.json" || f.Evidence.Line != 3 {
		t.Errorf("got %+v", f)
	}
	expect(t, found[0].Evidence.Events,
		"util 1.0.0 comes in through web (node_modules/util/package.json).",
		"util 2.0.0 is a dependency of the target (node_modules/@acme/server/node_modules/util/package.json).")
}

func TestCheckDenyList(t *testing.T) {
	if err := CheckDenyList([]string{"GPL-3.0", "AGPL-*", "NOASSERTION", "LicenseRef-Proprietary"}); err != nil {
		t.Error(err)
	}
	if err := CheckDenyList([]string{"MIT", "GLP"}); !fault.IsInput(err) {
		t.Errorf("got %v", err)
	}
}
