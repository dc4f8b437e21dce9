package provenance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"proofcell/rootfs/internal/pypi"
	"proofcell/rootfs/internal/sigstore"
)

const pypiPublish = "https://docs.pypi.org/attestations/publish/v1"

// An attestation is PEP 740's: the parts of a Sigstore bundle, under other names.
type attestation struct {
	Version  int
	Envelope struct{ Statement, Signature []byte }
	Material struct {
		Certificate []byte
		Entries     []sigstore.Entry `json:"transparency_entries"`
		Timestamps  [][]byte
	} `json:"verification_material"`
}

func (a *attestation) bundle() *sigstore.Bundle {
	b := &sigstore.Bundle{MediaType: sigstore.MediaType}
	b.Material.Certificate.RawBytes, b.Material.Entries = a.Material.Certificate, a.Material.Entries
	for _, der := range a.Material.Timestamps {
		b.Material.Timestamps.RFC3161Timestamps = append(b.Material.Timestamps.RFC3161Timestamps, sigstore.Stamp{SignedTimestamp: der})
	}
	b.Envelope.Payload, b.Envelope.PayloadType = a.Envelope.Statement, payloadType
	b.Envelope.Signatures = []sigstore.Signature{{Sig: a.Envelope.Signature}}
	return b
}

// PyPI returns who published a file, given the index's provenance object and the file's hash in
// hexadecimal. An error is a [*WrongHash], a [sigstore.Invalid], or why it could not be checked.
func PyPI(root *sigstore.Root, document []byte, file, sha256 string) (*sigstore.Signer, error) {
	var listed struct {
		Version int
		Bundles []struct {
			Publisher    publisher
			Attestations []attestation
		} `json:"attestation_bundles"`
	}
	if json.Unmarshal(document, &listed) != nil || listed.Version != 1 {
		return nil, errUnreadable
	}
	want := expectation{[]string{pypiPublish, slsaV1}, file, canonicalFile, "sha256", sha256}
	var checks []func() (*sigstore.Signer, error)
	for _, group := range listed.Bundles {
		for _, a := range group.Attestations {
			checks = append(checks, func() (*sigstore.Signer, error) {
				if a.Version != 1 {
					return nil, fmt.Errorf("its attestation has the unknown version %d", a.Version)
				}
				signer, err := want.verify(root, a.bundle())
				if err == nil {
					err = group.Publisher.check(signer)
				}
				if err != nil {
					return nil, err
				}
				return signer, nil
			})
		}
	}
	return gravest(checks)
}

// canonicalFile gives one spelling to a file's name. A wheel may list its tags in any order.
func canonicalFile(name string) string {
	const tagFields = 3
	stem, isWheel := strings.CutSuffix(name, ".whl")
	fields := strings.Split(stem, "-")
	for i := max(len(fields)-tagFields, 0); isWheel && i < len(fields); i++ {
		fields[i] = strings.Join(slices.Sorted(strings.SplitSeq(fields[i], ".")), ".")
	}
	return pypi.Normalize(strings.Join(fields, "-") + name[len(stem):])
}

// A publisher is whom the index took the file from.
type publisher struct {
	Kind, Repository, Workflow, Email string
	WorkflowFilepath                  string `json:"workflow_filepath"`
}

func (p publisher) check(s *sigstore.Signer) error {
	runs := func(repository, workflow string) bool {
		return strings.EqualFold(s.Repository, repository) && strings.HasPrefix(s.Workflow, s.Repository+workflow+"@")
	}
	var agrees bool
	switch p.Kind {
	case "GitHub":
		agrees = s.Issuer == sigstore.GitHubIssuer && runs("https://github.com/"+p.Repository, "/.github/workflows/"+p.Workflow)
	case "GitLab": // each instance is its own issuer
		agrees = runs(s.Issuer+"/"+p.Repository, "//"+p.WorkflowFilepath)
	case "Google":
		agrees = s.Issuer == "https://accounts.google.com" && s.Identity == p.Email
	default:
		return fmt.Errorf("its publisher is of the unknown kind %.40q", p.Kind)
	}
	if !agrees {
		named := strings.Join(strings.Fields(strings.Join([]string{p.Kind, p.Repository, p.Workflow, p.WorkflowFilepath, p.Email}, " ")), " ")
		return invalid("the index names the publisher %.200q, but it was signed by %.200q", named, s.Identity)
	}
	return nil
}
