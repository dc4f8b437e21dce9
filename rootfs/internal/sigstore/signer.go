package sigstore

import (
	"cmp"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"time"
)

// GitHubIssuer vouches for workflows of GitHub Actions.
const GitHubIssuer = "https://token.actions.githubusercontent.com"

// A Signer is whom a certificate was issued to. Its issuer vouches for each field,
// but the signer chose the names in them.
type Signer struct {
	Issuer   string `json:"issuer"`   // the OpenID Connect provider
	Identity string `json:"identity"` // a workflow's URL, or an email address
	// These are known for a CI system.
	Repository string `json:"repository,omitempty"`
	Commit     string `json:"commit,omitempty"`
	Ref        string `json:"ref,omitempty"`
	Workflow   string `json:"workflow,omitempty"` // the one that was started, which may have called Identity
	Run        string `json:"run,omitempty"`

	Signed time.Time `json:"signed"`
}

// signerOf reads Fulcio's extensions. Those below 8 are the older ones, and hold bare text.
func signerOf(c *x509.Certificate, signed time.Time) (*Signer, error) {
	const fulcio = "1.3.6.1.4.1.57264.1."
	bare := func(n string) string { return string(extension(c, fulcio+n)) }
	text := func(n string) (value string) {
		_, _ = asn1.Unmarshal(extension(c, fulcio+n), &value) // it stays empty if there is none
		return value
	}
	s := &Signer{
		Issuer: cmp.Or(text("8"), bare("1")), Repository: text("12"), Commit: cmp.Or(text("13"), bare("3")),
		Ref: cmp.Or(text("14"), bare("6")), Workflow: text("18"), Run: text("21"), Signed: signed.UTC(),
	}
	if s.Repository == "" && s.Issuer == GitHubIssuer && bare("5") != "" {
		s.Repository = "https://github.com/" + bare("5")
	}
	if s.Identity = sole(c.EmailAddresses); len(c.URIs) == 1 {
		s.Identity = c.URIs[0].String()
	}
	if s.Issuer == "" || s.Identity == "" {
		return nil, errors.New("its certificate names no issuer, or no one workflow or email address")
	}
	return s, nil
}
