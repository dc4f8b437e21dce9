package provenance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protodsse "github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"

	"proofcell/internal/ref"
	"proofcell/rootfs/internal/sigstore"
)

const pypiPublish = "https://docs.pypi.org/attestations/publish/v1"

// An attestation is PEP 740's: the parts of a Sigstore bundle, under other names.
type attestation struct {
	Version  int
	Envelope struct{ Statement, Signature []byte }
	Material struct {
		Certificate []byte
		Entries     []json.RawMessage `json:"transparency_entries"`
		Timestamps  [][]byte
	} `json:"verification_material"`
}

func (a *attestation) bundle() (*protobundle.Bundle, error) {
	if a.Version != 1 {
		return nil, fmt.Errorf("its attestation has the unknown version %d", a.Version)
	}
	material := &protobundle.VerificationMaterial{
		Content: &protobundle.VerificationMaterial_Certificate{
			Certificate: &protocommon.X509Certificate{RawBytes: a.Material.Certificate},
		},
		TimestampVerificationData: new(protobundle.TimestampVerificationData),
	}
	for _, data := range a.Material.Entries {
		entry := new(protorekor.TransparencyLogEntry)
		if sigstore.Decode(data, entry) != nil {
			return nil, errUnreadable
		}
		material.TlogEntries = append(material.TlogEntries, entry)
	}
	stamps := material.TimestampVerificationData
	for _, der := range a.Material.Timestamps {
		stamp := &protocommon.RFC3161SignedTimestamp{SignedTimestamp: der}
		stamps.Rfc3161Timestamps = append(stamps.Rfc3161Timestamps, stamp)
	}
	return &protobundle.Bundle{
		MediaType:            sigstore.MediaType,
		VerificationMaterial: material,
		Content: &protobundle.Bundle_DsseEnvelope{DsseEnvelope: &protodsse.Envelope{
			Payload:     a.Envelope.Statement,
			PayloadType: payloadType,
			Signatures:  []*protodsse.Signature{{Sig: a.Envelope.Signature}},
		}},
	}, nil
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
				bundle, err := a.bundle()
				if err != nil {
					return nil, err
				}
				signer, err := want.verify(root, bundle)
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
	return ref.PyPIName(strings.Join(fields, "-") + name[len(stem):])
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
