package scan

import (
	"fmt"

	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/scan/internal/license"
	"proofcell/internal/scan/internal/osv"
)

// CheckDenyList returns an error of the user's input unless each entry is an SPDX
// identifier, optionally WITH an exception; a prefix such as "AGPL-*"; or
// "NOASSERTION", for packages whose licence is not known. "GPL-3.0" stands for both
// GPL-3.0-only and GPL-3.0-or-later.
func CheckDenyList(deny []string) error {
	for _, entry := range deny {
		if err := license.Check(entry); err != nil {
			return fault.Input("the list of denied licences: %w", err)
		}
	}
	return nil
}

// Licenses returns a confirmed finding for each package, the target too, that
// cannot be used without a denied licence.
func (f *Facts) Licenses(deny []string) []finding.Finding {
	var found packageFindings
	for _, c := range f.all() {
		if !license.Denied(c.License, deny) {
			continue
		}
		summary := fmt.Sprintf("%s is under %s, which is denied.", c.label(), c.License)
		if c.License == "" {
			summary = c.label() + " states no known licence, which is denied."
		}
		found.add(finding.New(finding.License, "", osv.CanonicalName(c.Ecosystem, c.Name), summary, f.evidence(c)))
	}
	return found.list
}
