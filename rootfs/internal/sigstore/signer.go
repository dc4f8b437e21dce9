package sigstore

import (
	"cmp"
	"crypto/x509"
	"errors"
	"time"

	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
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

// signerOf reads Fulcio's extensions. An older certificate has only those that are named after GitHub.
func signerOf(c *x509.Certificate, signed time.Time) (*Signer, error) {
	summary, err := certificate.SummarizeCertificate(c)
	hasOneName := len(c.URIs) == 1 || len(c.URIs) == 0 && len(c.EmailAddresses) == 1
	if err != nil || summary.Issuer == "" || !hasOneName {
		return nil, errors.New("its certificate names no issuer, or no one workflow or email address")
	}
	s := &Signer{
		Issuer:     summary.Issuer,
		Identity:   summary.SubjectAlternativeName,
		Repository: summary.SourceRepositoryURI,
		Commit:     cmp.Or(summary.SourceRepositoryDigest, summary.GithubWorkflowSHA),
		Ref:        cmp.Or(summary.SourceRepositoryRef, summary.GithubWorkflowRef),
		Workflow:   summary.BuildConfigURI,
		Run:        summary.RunInvocationURI,
		Signed:     signed.UTC(),
	}
	if s.Repository == "" && s.Issuer == GitHubIssuer && summary.GithubWorkflowRepository != "" {
		s.Repository = "https://github.com/" + summary.GithubWorkflowRepository
	}
	return s, nil
}
