package egress

import (
	"net/url"
	"testing"
)

// A host that is taken is dialled, and read again, as that very host.
func FuzzHost(f *testing.F) {
	for _, seed := range []string{"Example.com.", "a_b:443", "[::ffff:192.0.2.1]:80", "2001:db8::1", "a@b", "[fe80::1%lo]:1", "a:0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h, err := ParseHost(text)
		if err != nil {
			return
		}
		for _, e := range Endpoints([]Host{h}) {
			again, err := ParseHost(e.String())
			u, urlErr := url.Parse("http://" + e.String())
			if err != nil || again != (Host{e.Name, e.Port}) || urlErr != nil || u.Hostname() != e.Name {
				t.Errorf("%s is read as %+v and %v: %v, %v", e, again, u, err, urlErr)
			}
		}
	})
}
