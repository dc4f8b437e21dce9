package license

import (
	"strings"
	"testing"

	"github.com/github/go-spdx/v2/spdxexp/spdxlicenses"
)

func TestNormalize(t *testing.T) {
	const osi = "License :: OSI Approved :: "
	for declared, want := range map[string]string{
		"mit":                                  "MIT",
		"(MIT OR Apache-2.0)":                  "MIT OR Apache-2.0",
		"MIT/Apache 2":                         "MIT OR Apache-2.0",
		"MIT and (GPL-2.0+ or ISC)":            "MIT AND (GPL-2.0-or-later OR ISC)",
		"MIT OR ISC AND Zlib":                  "MIT OR (ISC AND Zlib)",
		"GPL-2.0 with classpath-exception-2.0": "GPL-2.0-only WITH Classpath-exception-2.0",
		"GPL-3.0 AND Our Terms":                "GPL-3.0-only AND LicenseRef-Our-Terms",
		"Apache License, Version 2.0":          "Apache-2.0",
		"The MIT License (MIT)":                "MIT",
		"GPLv3+":                               "GPL-3.0-or-later",
		"BSD 3-Clause License":                 "BSD-3-Clause",
		"UNLICENSED":                           "LicenseRef-Proprietary",
		"Unlicense":                            "Unlicense",
		"SEE LICENSE IN LICENSE.md":            "",
		"MIT OR":                               "",
		"(MIT":                                 "",
		strings.Repeat("(", 1e6):               "",

		osi + "Apache Software License":                                 "Apache-2.0",
		osi + "BSD License":                                             "LicenseRef-BSD",
		osi + "ISC License (ISCL)":                                      "ISC",
		osi + "Mozilla Public License 2.0 (MPL 2.0)":                    "MPL-2.0",
		osi + "GNU General Public License v3 (GPLv3)":                   "GPL-3.0-only",
		osi + "GNU Affero General Public License v3 or later (AGPLv3+)": "AGPL-3.0-or-later",
		osi + "GNU Library or Lesser General Public License (LGPL)":     "LGPL-2.0-or-later",
		osi + "Python Software Foundation License":                      "PSF-2.0",
		"License :: Other/Proprietary License":                          "LicenseRef-Proprietary",
		"License :: OSI Approved":                                       "",
	} {
		if got := Normalize(declared); got != want {
			t.Errorf("Normalize(%.60q) = %q, want %q", declared, got, want)
		}
		if again := Normalize(want); again != want {
			t.Errorf("%q changes again, to %q", want, again)
		}
	}
	if got := Normalize("MIT", "?", "ISC OR MIT"); got != "MIT OR ISC" {
		t.Errorf("several licences gave %q", got)
	}
}

func TestEveryIdentifierCanBeDenied(t *testing.T) {
	for _, id := range spdxlicenses.GetLicenses() {
		if Normalize(id) != id || Check(id) != nil || !Denied(id, []string{id}) {
			t.Errorf("%s became %q", id, Normalize(id))
		}
	}
}

func TestDenied(t *testing.T) {
	for _, c := range []struct {
		expression, deny string
		want             bool
	}{
		{"GPL-3.0-only OR MIT", "GPL-3.0", false},
		{"GPL-3.0-only OR MIT", "GPL-3.0,mit", true},
		{"GPL-3.0-only AND MIT", "GPL-3.0", true},
		{"MIT AND (GPL-3.0-only OR ISC)", "GPL-3.0", false},
		{"GPL-3.0-or-later", "GPL-3.0", true},
		{"GPL-3.0-or-later", "GPL-3.0-only", false},
		{"LGPL-3.0-only", "GPL-*", false},
		{"AGPL-3.0-only", "agpl-*", true},
		{"GPL-2.0-only WITH Classpath-exception-2.0", "GPL-2.0", true},
		{"GPL-2.0-only", "GPL-2.0 WITH Classpath-exception-2.0", false},
		{"LicenseRef-Proprietary", "LicenseRef-*", true},
		{"", "GPL-*", false},
		{"", "NOASSERTION", true},
	} {
		if got := Denied(c.expression, strings.Split(c.deny, ",")); got != c.want {
			t.Errorf("Denied(%q, %q) = %v", c.expression, c.deny, got)
		}
	}
}

func TestCheck(t *testing.T) {
	for entry, want := range map[string]string{
		"GPLv3": "did you mean GPL-3.0-only", "MIT OR ISC": "several", "GLP-*": "starts with",
		"": "not an SPDX", "MIT WITH love": "exception",
	} {
		if err := Check(entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Check(%q) = %v, want %q", entry, err, want)
		}
	}
}

func TestNoNameHidesADeniedLicence(t *testing.T) {
	for _, declared := range []string{
		"Proprietary AND GPL-3.0", "LicenseRef-own AND GPL-3.0", "LicenseRef-own\tAND\tGPL-3.0", "LicenseRef-own AND (GPL-3.0)",
	} {
		if expression := Normalize(declared); !Denied(expression, []string{"GPL-3.0"}) {
			t.Errorf("%q, read as %q, is not denied", declared, expression)
		}
	}
}
