package catalogue

import "testing"

func TestAServerIsNamedByWhereItComesFrom(t *testing.T) {
	for target, want := range map[string]string{
		"npm:@scope/name@^1":                         "npm:@scope/name",
		"npm:@scope/name":                            "npm:@scope/name",
		"pypi:My_Server[cli]>=2":                     "pypi:my-server",
		"git+https://Git.example/a/b.git#v1:src/one": "git+https://git.example/a/b#:src/one",
		"git+https://git.example/a/b/#main":          "git+https://git.example/a/b",
		"oci:images.example/a/b:1":                   "oci:images.example/a/b",
	} {
		if got, err := ParseAddress(target); got.Server != want || err != nil {
			t.Errorf("%s is named %q, want %q: %v", target, got.Server, want, err)
		}
	}
}
