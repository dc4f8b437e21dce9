package clientconfig

import "testing"

func TestImageOnItsListedRegistry(t *testing.T) {
	for fields, want := range map[string]string{
		`"registryBaseUrl":"https://r.test","identifier":"me/a","version":"1"`:    "oci:r.test/me/a:1",
		`"registry_base_url":"https://r.test/","identifier":"me/a","version":"1"`: "oci:r.test/me/a:1",
		`"registryBaseUrl":"https://r.test","identifier":"r.test/me/a:1"`:         "oci:r.test/me/a:1",
		`"identifier":"me/a:1"`: "oci:me/a:1",
	} {
		e, err := ParseServerJSON([]byte(`{"name":"com.example/a","packages":[{"registryType":"oci",` + fields + `}]}`))
		if err != nil || e.Target != want {
			t.Errorf("%s: got %q (%v), want %q", fields, e.Target, err, want)
		}
	}
}
