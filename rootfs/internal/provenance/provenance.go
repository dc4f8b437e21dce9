// Package provenance checks, offline, the attestations that npm and PyPI hold for a package.
package provenance

import (
	"errors"
	"fmt"

	"proofcell/rootfs/internal/sigstore"
)

// maxAttestations bounds the signatures that are checked for one package.
const maxAttestations = 16

// A WrongHash reports a valid attestation that gives the package's name to other
// bytes. Each hash is an algorithm, a colon and hexadecimal digits.
type WrongHash struct {
	Attested, Downloaded string
	Signer               *sigstore.Signer
}

func (e *WrongHash) Error() string { return "it is about other bytes than were downloaded" }

// An outcome is the signer of one attestation, or why it does not count.
type outcome struct {
	signer *sigstore.Signer
	err    error
}

// gravity orders outcomes. An attestation that is false outweighs one that holds,
// and that outweighs one that could not be checked.
func (o outcome) gravity() int {
	switch {
	case errors.As(o.err, new(*WrongHash)):
		return 3
	case sigstore.IsInvalid(o.err):
		return 2
	case o.err == nil:
		return 1
	}
	return 0
}

// gravest makes each check, and returns the outcome that counts.
func gravest(checks []func() (*sigstore.Signer, error)) (*sigstore.Signer, error) {
	if len(checks) == 0 {
		return nil, errors.New("the registry holds no attestation by its builder")
	}
	if len(checks) > maxAttestations {
		return nil, fmt.Errorf("the registry holds more than %d attestations for it", maxAttestations)
	}
	var worst *outcome
	for _, check := range checks {
		signer, err := check()
		if o := (outcome{signer, err}); worst == nil || o.gravity() > worst.gravity() {
			worst = &o
		}
	}
	return worst.signer, worst.err
}

func invalid(format string, args ...any) error { return sigstore.Invalid(fmt.Sprintf(format, args...)) }
