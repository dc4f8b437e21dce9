// Package sigstore verifies, offline, a Sigstore bundle that holds a DSSE envelope
// and a Fulcio certificate. It follows Sigstore's client specification, for Rekor
// v1 and v2.
//
// It stands in for sigstore-go, whose imports every cell's init would pay for:
// docs/targets.md has the figures.
package sigstore

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

// MediaType is that of the latest version of a bundle.
const MediaType = "application/vnd.dev.sigstore.bundle.v0.3+json"

const (
	versionedType = "application/vnd.dev.sigstore.bundle+json;version="
	// maxWitnesses bounds a bundle's log entries, and again its timestamps.
	maxWitnesses = 8
)

// A Bundle is a signed payload, with all that it takes to verify it.
type Bundle struct {
	MediaType string
	Material  struct {
		Certificate rawBytes
		Chain       struct{ Certificates []rawBytes }   `json:"x509CertificateChain"`
		Entries     []Entry                             `json:"tlogEntries"`
		Timestamps  struct{ RFC3161Timestamps []Stamp } `json:"timestampVerificationData"`
	} `json:"verificationMaterial"`
	Envelope struct {
		Payload     []byte
		PayloadType string
		Signatures  []Signature
	} `json:"dsseEnvelope"`
}

// A Signature is one of an envelope's.
type Signature struct{ Sig []byte }

// An integer is 64 bits of Protocol Buffers' JSON: a string or a number.
type integer int64

func (n *integer) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	value, err := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 64)
	*n = integer(value)
	return err
}

// An Invalid reports a check that was made and failed. Any other error of [Root.Verify]
// means that a check could not be made, as for a log that the root does not list.
type Invalid string

func (e Invalid) Error() string { return string(e) }

// IsInvalid reports whether err is or wraps an [Invalid].
func IsInvalid(err error) bool { return errors.As(err, new(Invalid)) }

// Certificate returns the signer's, in DER. A bundle that was signed with a bare key has none.
func (b *Bundle) Certificate() []byte {
	// The rest of a chain is not trusted: the root has its own.
	if chain := b.Material.Chain.Certificates; len(chain) > 0 {
		return chain[0].RawBytes
	}
	return b.Material.Certificate.RawBytes
}

// A signing is what a log entry and a timestamp must be about.
type signing struct {
	certificate        *x509.Certificate
	payload, signature []byte
	message            []byte // what was signed: the payload and its type
}

// Verify returns who signed the bundle's payload. The caller decides whether that is the right one.
func (r *Root) Verify(b *Bundle) (*Signer, error) {
	first := b.MediaType == versionedType+"0.1"
	if !first && !slices.Contains([]string{versionedType + "0.2", versionedType + "0.3", MediaType}, b.MediaType) {
		return nil, fmt.Errorf("its bundle has the unknown type %.80q", b.MediaType)
	}
	material, envelope := &b.Material, &b.Envelope
	if n := len(envelope.Signatures); n != 1 {
		return nil, Invalid(fmt.Sprintf("it has %d signatures, not one", n))
	}
	if max(len(material.Entries), len(material.Timestamps.RFC3161Timestamps)) > maxWitnesses {
		return nil, fmt.Errorf("it has more than %d log entries or timestamps", maxWitnesses)
	}
	certificate, err := x509.ParseCertificate(b.Certificate())
	if err != nil {
		return nil, Invalid("its certificate is malformed")
	}
	s := signing{certificate, envelope.Payload, envelope.Signatures[0].Sig, dsse.PAE(envelope.PayloadType, envelope.Payload)}
	if err := checkSignature(certificate.PublicKey, s.message, s.signature, "its signature"); err != nil {
		return nil, err
	}

	stamped, unstamped := r.stampedTimes(material.Timestamps.RFC3161Timestamps, s.signature)
	if IsInvalid(unstamped) {
		return nil, unstamped
	}
	times, err := r.checkEntries(material.Entries, s, stamped, !first)
	if err != nil {
		return nil, err
	}
	if len(times) == 0 && unstamped != nil {
		return nil, unstamped
	} else if len(times) == 0 {
		return nil, errors.New("neither its log nor a timestamp says when it was signed")
	}
	if err := r.checkCertificate(certificate, times); err != nil {
		return nil, err
	}
	return signerOf(certificate, slices.MinFunc(times, time.Time.Compare))
}
