package license

import "testing"

// What Normalize gives is in its final form, so that a deny list sees each of its licences.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		"(mit or Apache License, Version 2.0) AND GPLv3+ WITH Classpath-exception-2.0", "License :: OSI Approved :: ISC License (ISCL)",
		"MIT/X11/our own", "LicenseRef-a_b AND ((GPL-2.0 or later))", "(",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, declared string) {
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
