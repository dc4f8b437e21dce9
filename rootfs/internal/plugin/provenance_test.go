package plugin

import (
	"net/url"
	"testing"
)

func TestAListingChoosesNoHost(t *testing.T) {
	const base = "https://registry.test/npm/"
	for listed, want := range map[string]string{
		"https://other.test/-/v1/@a%2fb@1.0.0":    base + "-/v1/@a%2fb@1.0.0",
		"http://me:pw@other.test:81/npm/-/a?q=1#": base + "-/a",
		"/@other.test/a":                          base + "@other.test/a",
		"https://other.test//other.test/a":        "",
		"https://registry.test/npm/../admin":      "",
		"https://registry.test/npm/%2e%2e/admin":  "",
		"https://registry.test/%252e%252e/admin":  "",
		"https://registry.test/npm/..;/admin":     "",
		`https://registry.test/npm/..\admin`:      "",
		"other.test/a":                            "",
		"":                                        "",
	} {
		if got := OnRegistry(&url.URL{Scheme: "https", Host: "registry.test", Path: "/npm/"}, listed); got != want {
			t.Errorf("%s: got %q, want %q", listed, got, want)
		}
	}
}
