package provenance

import (
	"encoding/json"
	"errors"
	"net/url"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"

	"proofcell/rootfs/internal/sigstore"
)

var errUnreadable = errors.New("the registry's answer is not a list of attestations")

// NPM returns who built a tarball, given the registry's attestations and the tarball's hash in
// hexadecimal. An error is a [*WrongHash], a [sigstore.Invalid], or why it could not be checked.
func NPM(root *sigstore.Root, document []byte, name, version, sha512 string) (*sigstore.Signer, error) {
	var listed struct {
		Attestations []struct{ Bundle json.RawMessage }
	}
	if json.Unmarshal(document, &listed) != nil {
		return nil, errUnreadable
	}
	want := expectation{[]string{slsaV1, slsaV02}, "pkg:npm/" + name + "@" + version, unescaped, "sha512", sha512}
	var checks []func() (*sigstore.Signer, error)
	for _, a := range listed.Attestations {
		bundle := new(protobundle.Bundle)
		if len(a.Bundle) > 0 && sigstore.Decode(a.Bundle, bundle) != nil {
			return nil, errUnreadable
		}
		material := bundle.GetVerificationMaterial()
		if material.GetCertificate() == nil && material.GetX509CertificateChain() == nil {
			continue // the registry's own word that it published the package, under a key that only it vouches for
		}
		checks = append(checks, func() (*sigstore.Signer, error) {
			signer, err := want.verify(root, bundle)
			if err == nil && signer.Repository == "" {
				return nil, errors.New("its certificate names no source repository")
			}
			return signer, err
		})
	}
	return gravest(checks)
}

// unescaped undoes the escapes of a package URL, such as that of a scope's "@".
func unescaped(purl string) string {
	if plain, err := url.PathUnescape(purl); err == nil {
		return plain
	}
	return purl
}
