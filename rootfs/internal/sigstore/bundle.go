// Package sigstore verifies, offline, a Sigstore bundle that holds a DSSE envelope and a Fulcio certificate.
//
// sigstore-go makes the checks. Its errors do not tell a check that failed from one
// that could not be made, and only the first is a finding. So this package takes
// the library's steps one at a time, and asks before each whether the trusted root covers it.
package sigstore

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// MediaType is that of the latest version of a bundle.
const MediaType = "application/vnd.dev.sigstore.bundle.v0.3+json"

const (
	firstMediaType = "application/vnd.dev.sigstore.bundle+json;version=0.1"
	// maxWitnesses bounds a bundle's log entries, and again its timestamps.
	maxWitnesses = 8
)

// Decode reads the JSON of a bundle, a log entry or a root. It passes over fields that a later version adds.
func Decode(data []byte, into proto.Message) error {
	return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, into)
}

// An Invalid reports a check that was made and failed. Any other error of [Root.Verify]
// means that a check could not be made, as for a log that the root does not list.
type Invalid string

func (e Invalid) Error() string { return string(e) }

// IsInvalid reports whether err is or wraps an [Invalid].
func IsInvalid(err error) bool { return errors.As(err, new(Invalid)) }

// Verify returns who signed the bundle's payload. The caller decides whether that is the right one.
func (r *Root) Verify(raw *protobundle.Bundle) (*Signer, error) {
	b, err := load(raw)
	if err != nil {
		return nil, err
	}
	certificate, err := r.checkSignature(b)
	if err != nil {
		return nil, err
	}
	times, err := r.checkLog(b, certificate)
	if err != nil {
		return nil, err
	}
	if err := r.checkCertificate(certificate, times); err != nil {
		return nil, err
	}
	return signerOf(certificate, slices.MinFunc(times, time.Time.Compare))
}

// load refuses as [Invalid] a bundle that lacks what every signer's client writes.
// Whatever else the library cannot read may be of a later version.
func load(raw *protobundle.Bundle) (*bundle.Bundle, error) {
	raw = proto.CloneOf(raw)
	version := bundle.Bundle{Bundle: raw}
	if !version.MinVersion("0.1") || version.MinVersion("0.4") {
		return nil, fmt.Errorf("its bundle has the unknown type %.80q", raw.GetMediaType())
	}
	signatures := len(raw.GetDsseEnvelope().GetSignatures())
	entries := raw.GetVerificationMaterial().GetTlogEntries()
	stamps := raw.GetVerificationMaterial().GetTimestampVerificationData().GetRfc3161Timestamps()
	switch {
	case signatures != 1:
		return nil, Invalid(fmt.Sprintf("it has %d signatures, not one", signatures))
	case max(len(entries), len(stamps)) > maxWitnesses:
		return nil, fmt.Errorf("it has more than %d log entries or timestamps", maxWitnesses)
	case len(entries) == 0:
		return nil, Invalid("it has no transparency log entry")
	}
	for _, entry := range entries {
		if !json.Valid(entry.GetCanonicalizedBody()) {
			return nil, Invalid("its log entry is malformed")
		}
		if entry.GetInclusionProof().GetCheckpoint().GetEnvelope() != "" {
			continue
		}
		if raw.GetMediaType() != firstMediaType || len(entry.GetInclusionPromise().GetSignedEntryTimestamp()) == 0 {
			return nil, Invalid("its log entry has no proof of inclusion")
		}
		// The first version of a bundle may have a proof without a checkpoint, which proves nothing.
		entry.InclusionProof = nil
	}
	b, err := bundle.NewBundle(raw)
	if err != nil {
		return nil, fmt.Errorf("its bundle cannot be read: %w", err)
	}
	return b, nil
}

// checkSignature returns the certificate whose key signed the envelope.
func (r *Root) checkSignature(b *bundle.Bundle) (*x509.Certificate, error) {
	signer, err := b.VerificationContent()
	if err != nil || signer.Certificate() == nil {
		return nil, Invalid("its certificate is malformed")
	}
	envelope, err := b.SignatureContent()
	if err == nil {
		err = verify.VerifySignature(envelope, signer, r.trusted)
	}
	switch {
	case err == nil:
		return signer.Certificate(), nil
	case hasOneAlgorithm(signer.Certificate()):
		return nil, Invalid("its signature is wrong")
	}
	return nil, fmt.Errorf("its signature is wrong, or by an algorithm that is not its key's usual one: %w", err)
}

// hasOneAlgorithm reports whether all clients sign in the same way with the certificate's key.
// With RSA and the larger curves they differ in padding or hash, and the library tries only one.
func hasOneAlgorithm(c *x509.Certificate) bool {
	switch key := c.PublicKey.(type) {
	case *ecdsa.PublicKey:
		return key.Curve == elliptic.P256()
	case ed25519.PublicKey:
		return true
	}
	return false
}
