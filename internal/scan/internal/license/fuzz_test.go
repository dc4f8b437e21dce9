package license

import (
	"strings"
	"testing"
)

// What Normalize gives is in its final form, and no name swallows the licence after it, so a deny list sees each.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		"(mit or Apache License, Version 2.0) AND GPLv3+ WITH Classpath-exception-2.0", "License :: OSI Approved :: ISC License (ISCL)",
		"MIT/X11/our own", "LicenseRef-a_b AND ((GPL-2.0 or later))", "(", "LicenseRef-own", "MIT (Expat)",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, declared string) {
		for _, more := range []string{" AND SSPL-1.0", "\tAND\tSSPL-1.0", " AND (SSPL-1.0)"} {
			if both := Normalize(declared + more); both != "" && !strings.Contains(both, "SSPL-1.0") {
				t.Errorf("%q is read as %q", declared+more, both)
			}
		}
		expression := Normalize(declared)
		if expression == "" {
			return
		}
		if again := Normalize(expression); again != expression {
			t.Errorf("%q becomes %q", expression, again)
		}
		if !Denied(expression, []string{"*"}) || Denied(expression, []string{unknown}) {
			t.Errorf("%q passes a list that denies every licence, or counts as unknown", expression)
		}
	})
}
