package attest

import (
	"crypto/sha256"
	"encoding/hex"
	"io"

	"proofcell/internal/fault"
)

const (
	idPrefix = "PCC-"
	idDigits = 32
)

// A Certificate is a well-formed envelope that has not been verified.
type Certificate struct{ envelope *envelope }

// Parse reads a certificate from hostile bytes, in time and memory that
// [MaxSize] bounds. It takes the encodings, line ends and indentation that an
// editor may have given it. Its error is a [*Refusal].
func Parse(data []byte) (*Certificate, error) {
	e, err := parseEnvelope(data)
	if err != nil {
		return nil, err
	}
	return &Certificate{e}, nil
}

// ID names the certificate by the hash of its payload, so neither further
// signatures nor another layout changes it.
func (c *Certificate) ID() string {
	sum := sha256.Sum256(c.envelope.payload)
	return idPrefix + hex.EncodeToString(sum[:idDigits/2])
}

// IsOn reports whether the certificate says that it binds a JSON report. It checks no signature.
func (c *Certificate) IsOn(report []byte) bool {
	claims, err := parseClaims(c.envelope.payload)
	return err == nil && holdsReport(report, claims.Report)
}

// Encode writes the certificate as JSON.
func (c *Certificate) Encode(w io.Writer) error { return c.envelope.encode(w) }

// Sign adds key's signature to those that c has, which it cannot check: verify
// c first. It refuses a key that has signed already, and a payload that is no
// certificate's, with an input fault.
func (c *Certificate) Sign(key *PrivateKey) error {
	e := c.envelope
	switch _, err := parseClaims(e.payload); {
	case err != nil:
		return fault.Input("%w", err)
	case e.signedBy(key.public):
		return fault.Input("the key %s has signed it already", key.public.id)
	case e.names(key.public):
		return fault.Input("%w", tampered(key.public))
	case len(e.signatures) == maxSignatures:
		return fault.Input("it has %d signatures, which is the limit", maxSignatures)
	}
	return e.sign(key)
}
