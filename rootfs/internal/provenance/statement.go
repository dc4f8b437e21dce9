package provenance

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"

	"proofcell/rootfs/internal/sigstore"
)

const (
	payloadType = "application/vnd.in-toto+json"
	slsaV1      = "https://slsa.dev/provenance/v1"
	slsaV02     = "https://slsa.dev/provenance/v0.2"
)

// A statement is in-toto's.
type statement struct {
	Type    string `json:"_type"`
	Subject []struct {
		Name   string
		Digest map[string]string
	}
	PredicateType string
	Predicate     json.RawMessage
}

// An expectation is what a statement must be about.
type expectation struct {
	predicateTypes    []string
	name              string
	canonical         func(name string) string
	algorithm, digest string // the digest is in hexadecimal
}

// verify returns who signed a bundle, if its statement is about what was downloaded and agrees with the signer.
func (want expectation) verify(root *sigstore.Root, b *protobundle.Bundle) (*sigstore.Signer, error) {
	signer, err := root.Verify(b)
	if err != nil {
		return nil, err
	}
	var s statement
	envelope := b.GetDsseEnvelope()
	if envelope.GetPayloadType() != payloadType || json.Unmarshal(envelope.GetPayload(), &s) != nil ||
		s.Type != "https://in-toto.io/Statement/v1" && s.Type != "https://in-toto.io/Statement/v0.1" {
		return nil, errors.New("what was signed is not an in-toto statement")
	}
	if !slices.Contains(want.predicateTypes, s.PredicateType) {
		return nil, fmt.Errorf("its statement has the unknown type %.100q", s.PredicateType)
	}
	if len(s.Subject) != 1 {
		return nil, fmt.Errorf("its statement has %d subjects, not one", len(s.Subject))
	}
	subject := s.Subject[0]
	switch digest := subject.Digest[want.algorithm]; {
	case want.canonical(subject.Name) != want.canonical(want.name):
		return nil, invalid("it is about %.200q, not %.200q", subject.Name, want.name)
	case digest == "":
		return nil, fmt.Errorf("its statement gives no %s hash", want.algorithm)
	case !strings.EqualFold(digest, want.digest):
		return nil, &WrongHash{fmt.Sprintf("%s:%.128s", want.algorithm, digest), want.algorithm + ":" + want.digest, signer}
	}
	if s.PredicateType == slsaV1 || s.PredicateType == slsaV02 {
		if err := checkSource(s.Predicate, signer); err != nil {
			return nil, err
		}
	}
	return signer, nil
}

// A source is where SLSA provenance says that the code came from.
type source struct {
	URI    string
	Digest struct{ GitCommit, SHA1 string }
}

// repository cuts "git+https://host/name.git@ref" down to "https://host/name".
func (s source) repository() string {
	address, _, _ := strings.Cut(strings.TrimPrefix(s.URI, "git+"), "@")
	return strings.TrimSuffix(address, ".git")
}

// checkSource requires that what a build says of itself is what its certificate says.
// The build wrote the predicate, and could name any repository in it.
func checkSource(predicate json.RawMessage, signer *sigstore.Signer) error {
	if signer.Repository == "" {
		return nil // the certificate vouches for none, and none is reported
	}
	var p struct {
		BuildDefinition struct {
			ExternalParameters struct {
				Workflow struct{ Repository, Ref, Path string }
			}
			ResolvedDependencies []source
		}
		Invocation struct{ ConfigSource source } // v0.2
	}
	_ = json.Unmarshal(predicate, &p) // each type of build has parameters of its own shape, and those are passed over
	workflow, config := p.BuildDefinition.ExternalParameters.Workflow, p.Invocation.ConfigSource
	for _, repository := range []string{source{URI: workflow.Repository}.repository(), config.repository()} {
		if repository != "" && !strings.EqualFold(repository, signer.Repository) {
			return invalid("it names the repository %.200q, but was signed in %.200q", repository, signer.Repository)
		}
	}
	if workflow.Ref != "" && signer.Ref != "" && workflow.Ref != signer.Ref {
		return invalid("it names the ref %.200q, but was signed at %.200q", workflow.Ref, signer.Ref)
	}
	if workflow.Path != "" && signer.Workflow != "" && !strings.Contains(signer.Workflow, "/"+workflow.Path+"@") {
		return invalid("it names the workflow %.200q, but was signed by %.200q", workflow.Path, signer.Workflow)
	}
	// A build may use its repository at other commits too, after the one that it was started for.
	for _, s := range append([]source{config}, p.BuildDefinition.ResolvedDependencies...) {
		if commit := cmp.Or(s.Digest.GitCommit, s.Digest.SHA1); commit != "" && signer.Commit != "" && strings.EqualFold(s.repository(), signer.Repository) {
			if !strings.EqualFold(commit, signer.Commit) {
				return invalid("it names the commit %.64q, but was signed at %.64q", commit, signer.Commit)
			}
			break
		}
	}
	return nil
}
