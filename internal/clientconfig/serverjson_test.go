package clientconfig

import (
	"strings"
	"testing"
)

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

func TestWhatANameDoesNotIdentifyIsNoted(t *testing.T) {
	for _, kind := range []string{"npm", "pypi"} {
		for fields, note := range map[string]string{
			`"registryBaseUrl":"","fileSha256":null`:                     "",
			`"registryBaseUrl":"https://me:PLANTED@r.test:8443/PLANTED"`: "listed on r.test,",
			`"registry_base_url":"https://r.test"`:                       "listed on r.test,",
			`"registryBaseUrl":"https://%PLANTED"`:                       "listed on a registry,",
			`"file_sha256":"ab"`:                                         "fileSha256 was not checked",
		} {
			e, err := ParseServerJSON([]byte(`{"name":"com.example/a","packages":[{"registryType":"` + kind + `","identifier":"a","version":"1.0.0",` + fields + `}]}`))
			notes := strings.Join(e.Changes, " ")
			if err != nil || e.Target != kind+":a@1.0.0" || (notes == "") != (note == "") || !strings.Contains(notes, note) || strings.Contains(notes, "PLANTED") {
				t.Errorf("%s, %s: got %+v (%v), want the note %q", kind, fields, e, err, note)
			}
		}
	}
}
