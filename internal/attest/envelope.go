package attest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"slices"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/internal/textfile"
)

// MaxSize is the most bytes that a certificate or its provenance may have.
const MaxSize = 8 << 20

const (
	payloadType = "application/vnd.in-toto+json"
	// maxPayload leaves room, under MaxSize, for base64, the signatures and saving as UTF-16.
	maxPayload    = 2 << 20
	maxSignatures = 32
)

// An envelope is a DSSE envelope, decoded. Nothing in it is to be believed
// until signedBy says so.
type envelope struct {
	payload    []byte
	signed     [sha256.Size]byte // the hash that signatures are over
	signatures []signature
}

type signature struct {
	keyID string // a hint, which anyone can change
	value []byte
}

func newEnvelope(payload []byte) *envelope {
	return &envelope{payload: payload, signed: sha256.Sum256(dsse.PAE(payloadType, payload))}
}

func parseEnvelope(data []byte) (*envelope, error) {
	if len(data) > MaxSize {
		return nil, refuse(Malformed, "it is larger than the limit of %d bytes", MaxSize)
	}
	var raw dsse.Envelope
	text, err := textfile.Decode(data)
	if err == nil {
		err = decodeStrict(unfenced(text), &raw)
	}
	switch {
	case err != nil:
		return nil, refuse(Malformed, "it is damaged, or no DSSE envelope: %v", err)
	case raw.Payload == "":
		return nil, refuse(Malformed, "it has no payload, so it is no DSSE envelope; `proofcell audit --sign KEY --certificate FILE` writes one")
	case raw.PayloadType != payloadType:
		return nil, refuse(WrongType, "its payload type is %q, not %s", inert.Clip(raw.PayloadType, 100), payloadType)
	case len(raw.Signatures) == 0 || len(raw.Signatures) > maxSignatures:
		return nil, refuse(Malformed, "it has %d signatures, and must have 1 to %d", len(raw.Signatures), maxSignatures)
	}
	payload, err := decodeBase64(raw.Payload)
	if err != nil {
		return nil, refuse(Malformed, "its payload is damaged: %v", err)
	}
	if len(payload) > maxPayload {
		return nil, refuse(Malformed, "its payload is larger than the limit of %d bytes", maxPayload)
	}
	e := newEnvelope(payload)
	for i, s := range raw.Signatures {
		value, err := decodeBase64(s.Sig)
		if err != nil {
			return nil, refuse(Malformed, "its signature %d is damaged: %v", i+1, err)
		}
		e.signatures = append(e.signatures, signature{s.KeyID, value})
	}
	return e, nil
}

// unfenced returns text without the Markdown code fence that it was pasted in.
func unfenced(text []byte) []byte {
	fence := []byte("```")
	first, rest, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	if inner, closed := bytes.CutSuffix(rest, fence); closed && bytes.HasPrefix(first, fence) {
		return inner
	}
	return text
}

// decodeBase64 takes both of DSSE's alphabets. It is strict, or else the last
// character could change without changing the result.
func decodeBase64(text string) ([]byte, error) {
	if data, err := base64.URLEncoding.Strict().DecodeString(text); err == nil {
		return data, nil
	}
	return base64.StdEncoding.Strict().DecodeString(text)
}

func (e *envelope) encode(w io.Writer) error {
	raw := dsse.Envelope{PayloadType: payloadType, Payload: base64.StdEncoding.EncodeToString(e.payload)}
	for _, s := range e.signatures {
		raw.Signatures = append(raw.Signatures, dsse.Signature{KeyID: s.keyID, Sig: base64.StdEncoding.EncodeToString(s.value)})
	}
	return report.Encode(w, raw)
}

func (e *envelope) sign(key *PrivateKey) error {
	value, err := ecdsa.SignASN1(rand.Reader, key.key, e.signed[:])
	if err == nil {
		e.signatures = append(e.signatures, signature{key.public.id, value})
	}
	return err
}

func (e *envelope) signedBy(key *PublicKey) bool {
	return slices.ContainsFunc(e.signatures, func(s signature) bool { return ecdsa.VerifyASN1(key.key, e.signed[:], s.value) })
}

// names reports whether a signature says that it is by key, true or not.
func (e *envelope) names(key *PublicKey) bool {
	return slices.ContainsFunc(e.signatures, func(s signature) bool { return s.keyID == key.id })
}
