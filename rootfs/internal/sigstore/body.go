package sigstore

import (
	"bytes"
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
)

// A body is what a log recorded, in any of Rekor's kinds of entry for an envelope.
type body struct {
	Kind, APIVersion string
	Spec             struct {
		// dsse 0.0.1
		PayloadHash hexHash
		Signatures  []struct{ Signature, Verifier []byte }
		// intoto 0.0.2
		Content struct {
			PayloadHash hexHash
			Envelope    struct {
				Signatures []struct{ Sig, PublicKey []byte }
			}
		}
		// Rekor v2
		DSSEV002 struct {
			PayloadHash namedHash
			Signatures  []loggedSignature
		}
		HashedRekordV002 struct {
			Data      namedHash
			Signature loggedSignature
		}
	}
}

type hexHash struct{ Algorithm, Value string }

func (h hexHash) isOf(data []byte) bool {
	return h.Algorithm == "sha256" && h.Value == hex.EncodeToString(sum(crypto.SHA256, data))
}

type namedHash struct {
	Algorithm string
	Digest    []byte
}

func (h namedHash) isOf(data []byte) bool {
	hash, known := map[string]crypto.Hash{"SHA2_256": crypto.SHA256, "SHA2_384": crypto.SHA384, "SHA2_512": crypto.SHA512}[h.Algorithm]
	return known && bytes.Equal(h.Digest, sum(hash, data))
}

type loggedSignature struct {
	Content  []byte
	Verifier struct{ X509Certificate rawBytes }
}

// checkBody requires that a log's record is of this payload, signature and certificate.
func checkBody(data []byte, s signing) error {
	var b body
	if json.Unmarshal(data, &b) != nil {
		return Invalid("its log entry is malformed")
	}
	var samePayload bool
	var signature, certificate []byte
	switch spec := b.Spec; b.Kind + " " + b.APIVersion {
	case "dsse 0.0.1":
		logged := sole(spec.Signatures)
		samePayload, signature, certificate = spec.PayloadHash.isOf(s.payload), logged.Signature, fromPEM(logged.Verifier)
	case "intoto 0.0.2":
		logged := sole(spec.Content.Envelope.Signatures)
		samePayload, certificate = spec.Content.PayloadHash.isOf(s.payload), fromPEM(logged.PublicKey)
		signature, _ = base64.StdEncoding.DecodeString(string(logged.Sig)) // encoded twice; what is not matches nothing
	case "dsse 0.0.2":
		logged := sole(spec.DSSEV002.Signatures)
		samePayload, signature, certificate = spec.DSSEV002.PayloadHash.isOf(s.payload), logged.Content, logged.Verifier.X509Certificate.RawBytes
	case "hashedrekord 0.0.2":
		logged := spec.HashedRekordV002.Signature
		samePayload, signature, certificate = spec.HashedRekordV002.Data.isOf(s.message), logged.Content, logged.Verifier.X509Certificate.RawBytes
	default:
		return fmt.Errorf("its log entry is of the unknown kind %.40q", b.Kind+" "+b.APIVersion)
	}
	switch {
	case !samePayload:
		return Invalid("its log entry is about another payload")
	case !bytes.Equal(signature, s.signature):
		return Invalid("its log entry is about another signature")
	case !bytes.Equal(certificate, s.certificate.Raw):
		return Invalid("its log entry is about another certificate")
	}
	return nil
}

// sole returns a list's only element, or else the zero value.
func sole[T any](list []T) (one T) {
	if len(list) == 1 {
		return list[0]
	}
	return one
}

func fromPEM(data []byte) []byte {
	if block, _ := pem.Decode(data); block != nil {
		return block.Bytes
	}
	return nil
}
