package attest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/inert"
)

const (
	statementType = "https://in-toto.io/Statement/v1"
	digestPrefix  = "sha256:"
)

// A statement is an in-toto v1 statement.
type statement[P any] struct {
	Type          string     `json:"_type"`
	Subject       []resource `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     P          `json:"predicate"`
}

// A resource is an in-toto resource descriptor.
type resource struct {
	Name   string    `json:"name,omitempty"`
	URI    string    `json:"uri,omitempty"`
	Digest digestSet `json:"digest,omitzero"`
}

type digestSet struct {
	SHA256 string `json:"sha256"`
}

func newResource(name, digest string) resource {
	return resource{Name: name, Digest: digestSet{strings.TrimPrefix(digest, digestPrefix)}}
}

// seal returns a statement in a signed envelope.
func seal[P any](key *PrivateKey, subject []resource, predicateType string, predicate P) (*envelope, error) {
	payload, err := json.Marshal(statement[P]{statementType, subject, predicateType, predicate})
	if err != nil {
		return nil, err
	}
	if len(payload) > maxPayload {
		return nil, fault.Input("its statement would have %d bytes, and the limit is %d", len(payload), maxPayload)
	}
	e := newEnvelope(payload)
	return e, e.sign(key)
}

// parseClaims reads a certificate's payload.
func parseClaims(payload []byte) (*Claims, error) {
	var s statement[json.RawMessage]
	switch err := decodeStrict(payload, &s); {
	case err != nil:
		return nil, refuse(Malformed, "its payload is damaged, or no in-toto statement: %v", err)
	case s.Type != statementType:
		return nil, refuse(WrongType, "its statement type is %q, not %s", inert.Clip(s.Type, 100), statementType)
	case s.PredicateType == provenanceType:
		return nil, refuse(WrongType, "it is an image's provenance, not the certificate that comes with it")
	case s.PredicateType != claimsType:
		return nil, refuse(WrongType, "its predicate type is %q, not %s", inert.Clip(s.PredicateType, 100), claimsType)
	}
	claims := new(Claims)
	err := decodeStrict(s.Predicate, claims)
	if err == nil {
		err = claims.check()
	}
	if err != nil {
		return nil, refuse(Malformed, "its predicate is not valid: %v", err)
	}
	if len(s.Subject) != 1 || digestPrefix+s.Subject[0].Digest.SHA256 != claims.Target.Digest {
		return nil, refuse(Malformed, "its subject is not the one package that its predicate describes")
	}
	return claims, nil
}

func digestOf(data []byte) string { return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256(data)) }

func isDigest(text string) bool {
	sum, ok := strings.CutPrefix(text, digestPrefix)
	return ok && isHex(sum, 2*sha256.Size)
}

func isHex(text string, length int) bool {
	return len(text) == length && strings.Trim(text, "0123456789abcdef") == ""
}
