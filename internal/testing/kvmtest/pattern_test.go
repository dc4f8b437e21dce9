package kvmtest

import "testing"

func TestNarrow(t *testing.T) {
	for _, test := range []struct{ pattern, name, want string }{
		{"", "TestA", "^TestA$"},
		{"A/boot", "TestA", "^TestA$/boot"},
		{"/boot", "TestA", "^TestA$/boot"},
		{"A/x|B/y|Test/z", "TestA", "^TestA$/x|^TestA$/z"},
		{"(A|B)/[/|]", "TestA", "^TestA$/[/|]"},
		{"A", "TestA/a.b", `^TestA$/^a\.b$`},
		{"A/one two/x", "TestA/one_two", "^TestA$/^one_two$/x"},
	} {
		if got := narrow(test.pattern, test.name); got != test.want {
			t.Errorf("narrow(%q, %q) = %q, want %q", test.pattern, test.name, got, test.want)
		}
	}
}
