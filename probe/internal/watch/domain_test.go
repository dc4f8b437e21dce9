package watch

import (
	"encoding/hex"
	"testing"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/trace"
)

func TestDomains(t *testing.T) {
	for _, test := range []struct{ host, domain, subdomain string }{
		{"api.vendor.example", "vendor.example", "api."},
		{"a.b.vendor.co.uk", "vendor.co.uk", "a.b."},
		{"api.abc.de", "abc.de", "api."},
		{"one.github.io", "one.github.io", "one."},
		{"www.two.github.io", "two.github.io", "www.two."},
		{"data.s3.amazonaws.com", "data.s3.amazonaws.com", "data.s3."},
		{"github.io", "github.io", ""},
		{"localhost", "localhost", ""},
		{"", "", ""},
	} {
		if domain, subdomain := domainOf(test.host), subdomainOf(test.host); domain != test.domain || subdomain != test.subdomain {
			t.Errorf("%q has the domain %q and the subdomain %q", test.host, domain, subdomain)
		}
	}
	if got := domainOf("10.1.2.3"); got != "10.1.2.3" {
		t.Errorf("an address has the domain %q", got)
	}
}

func TestASecretInTheOwnersLabelIsALeak(t *testing.T) {
	w := newWorld(t)
	ledger := NewLedger(w)
	question := wire.Event{Kind: wire.Lookup, Host: hex.EncodeToString([]byte(w.Expand("{secret}", "KEY"))) + ".github.io"}
	ledger.Observe(&trace.Trace{Observation: trace.Observation{Events: []wire.Event{question}}})
	if found := ledger.Conclude("").Findings; len(found) != 1 || found[0].Class != finding.CredentialLeak {
		t.Errorf("it found %+v", found)
	}
}
