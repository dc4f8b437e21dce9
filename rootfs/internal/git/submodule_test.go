package git

import (
	"net/url"
	"testing"
)

func TestSubmoduleAddresses(t *testing.T) {
	parent := &url.URL{Scheme: "https", User: url.UserPassword("me", "password"), Host: "git.example", Path: "/team/app.git"}
	for address, want := range map[string]string{
		"../lib.git":                           "https://git.example/team/lib.git",
		"./lib":                                "https://git.example/team/app.git/lib",
		"https://me:password@other.example/a":  "https://other.example/a",
		"git@other.example:team/lib.git":       "https://other.example/team/lib.git",
		"ssh://git@other.example:2222/lib.git": "https://other.example/lib.git",
		"file:///srv/lib":                      "",
		"/srv/lib":                             "",
		"ext::sh -c id":                        "",
		"":                                     "",
	} {
		submodules, err := ParseSubmodules([]byte("[submodule \"a\"]\r\n\tpath = lib/\r\n\turl = " + address + "\r\n"))
		var got string
		if u, ok := submodules["lib"].Address(parent); ok {
			got = u.String()
		}
		if err != nil || got != want {
			t.Errorf("%q: got %q (%v), want %q", address, got, err, want)
		}
	}
}
