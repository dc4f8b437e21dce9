package attest

import (
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
)

// PEM returns the key as [ReadPublicKey] reads it.
func (k *PublicKey) PEM() []byte {
	der, _ := x509.MarshalPKIXPublicKey(k.key) // a key on P-256 always encodes
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
}

// Has reports whether a certificate's id, a digest or a key's id is revoked.
func (r *Revocations) Has(id string) bool { return r.has(id) }

// Entries returns what is revoked, sorted and in lower case. [Revocations.Add] reads them back.
func (r *Revocations) Entries() []string { return slices.Sorted(maps.Keys(r.entries)) }
