package sigstore

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"slices"
	"time"

	"golang.org/x/crypto/cryptobyte"
)

// sctOID is the extension that holds signed certificate timestamps.
const sctOID = "1.3.6.1.4.1.11129.2.4.2"

// checkCertificate requires that a trusted authority issued and logged the
// certificate, and that it was valid at each time of signing.
func (r *Root) checkCertificate(c *x509.Certificate, times []time.Time) error {
	var issuer *x509.Certificate
	for _, at := range times {
		if at.Before(c.NotBefore) || at.After(c.NotAfter) {
			return Invalid("it was signed outside the time in which its certificate was valid")
		}
		if issuer = r.issuerOf(c, at); issuer == nil {
			return errors.New("no authority that the trusted root lists issued its certificate for signing code")
		}
	}
	return r.checkLogged(c, issuer)
}

func (r *Root) issuerOf(c *x509.Certificate, at time.Time) *x509.Certificate {
	for _, a := range r.authorities {
		if !a.valid.holds(at) {
			continue
		}
		if chain, err := a.chainOf(c, at, x509.ExtKeyUsageCodeSigning); err == nil && len(chain) > 1 {
			return chain[1]
		}
	}
	return nil
}

// checkLogged requires a trusted log's signed certificate timestamp, as RFC 6962 embeds it.
func (r *Root) checkLogged(c, issuer *x509.Certificate) error {
	const malformed = Invalid("its certificate has no readable proof that it was logged")
	var embedded []byte
	if _, err := asn1.Unmarshal(extension(c, sctOID), &embedded); err != nil {
		return malformed
	}
	precertificate, err := withoutSCTs(c.RawTBSCertificate)
	var list cryptobyte.String
	if in := cryptobyte.String(embedded); err != nil || !in.ReadUint16LengthPrefixed(&list) {
		return malformed
	}
	for !list.Empty() {
		var sct, extensions, signature cryptobyte.String
		var version uint8
		var id []byte
		var milliseconds uint64
		if !list.ReadUint16LengthPrefixed(&sct) || !sct.ReadUint8(&version) || version != 0 || !sct.ReadBytes(&id, 32) || !sct.ReadUint64(&milliseconds) ||
			!sct.ReadUint16LengthPrefixed(&extensions) || !sct.Skip(2) || !sct.ReadUint16LengthPrefixed(&signature) {
			return malformed
		}
		l, trusted := findLog(r.certificateLogs, id)
		if !trusted || !l.valid.holds(time.UnixMilli(int64(milliseconds))) {
			continue
		}
		var signed cryptobyte.Builder
		signed.AddUint16(0) // the version, and that this is a certificate's timestamp
		signed.AddUint64(milliseconds)
		signed.AddUint16(1) // of a precertificate
		signed.AddBytes(sum(crypto.SHA256, issuer.RawSubjectPublicKeyInfo))
		signed.AddUint24LengthPrefixed(func(b *cryptobyte.Builder) { b.AddBytes(precertificate) })
		signed.AddUint16LengthPrefixed(func(b *cryptobyte.Builder) { b.AddBytes(extensions) })
		message, err := signed.Bytes()
		if err != nil {
			return malformed
		}
		return checkSignature(l.key, message, signature, "the certificate log's signature on its certificate")
	}
	return errors.New("the trusted root does not list the log that holds its certificate")
}

// withoutSCTs returns the signed part of a certificate as its log saw it.
func withoutSCTs(tbs []byte) ([]byte, error) {
	var fields []asn1.RawValue
	if _, err := asn1.Unmarshal(tbs, &fields); err != nil {
		return nil, err
	}
	last := &fields[len(fields)-1] // the extensions, since it has one
	var extensions []pkix.Extension
	if _, err := asn1.Unmarshal(last.Bytes, &extensions); err != nil {
		return nil, err
	}
	kept, err := asn1.Marshal(slices.DeleteFunc(extensions, func(e pkix.Extension) bool { return e.Id.String() == sctOID }))
	if err != nil {
		return nil, err
	}
	last.Bytes, last.FullBytes = kept, nil
	return asn1.Marshal(fields)
}

func extension(c *x509.Certificate, oid string) []byte {
	for _, e := range c.Extensions {
		if e.Id.String() == oid {
			return e.Value
		}
	}
	return nil
}
