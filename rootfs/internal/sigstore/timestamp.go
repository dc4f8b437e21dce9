package sigstore

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"slices"
	"time"
)

// A Stamp is an RFC 3161 response, in DER.
type Stamp struct{ SignedTimestamp []byte }

type stampResponse struct {
	Status struct{ Code int }
	Token  struct {
		Type   asn1.ObjectIdentifier
		Signed signedData `asn1:"explicit,tag:0"`
	}
}

// signedData is RFC 5652's. The certificates in it are not trusted: the root has its own.
type signedData struct {
	Version int
	Hashes  asn1.RawValue
	Content struct {
		Type asn1.ObjectIdentifier
		Info []byte `asn1:"explicit,tag:0"`
	}
	Certificates asn1.RawValue `asn1:"optional,tag:0"`
	Revocations  asn1.RawValue `asn1:"optional,tag:1"`
	Signers      []struct {
		Version    int
		ID         asn1.RawValue
		Hash       pkix.AlgorithmIdentifier
		Attributes asn1.RawValue `asn1:"tag:0"`
		Algorithm  pkix.AlgorithmIdentifier
		Signature  []byte
	} `asn1:"set"`
}

type stampInfo struct {
	Version int
	Policy  asn1.ObjectIdentifier
	Imprint struct {
		Hash   pkix.AlgorithmIdentifier
		Digest []byte
	}
	Serial asn1.RawValue
	Time   time.Time `asn1:"generalized"`
}

const (
	stampInfoOID     = "1.2.840.113549.1.9.16.1.4"
	messageDigestOID = "1.2.840.113549.1.9.4"
)

// stampedTimes returns the times that trusted authorities gave the signature.
// An error that is not [Invalid] says why one of the stamps gave none.
func (r *Root) stampedTimes(stamps []Stamp, signature []byte) (times []time.Time, skipped error) {
	for _, s := range stamps {
		switch at, err := r.stampedTime(s.SignedTimestamp, signature); {
		case IsInvalid(err):
			return nil, err
		case err != nil:
			skipped = err
		default:
			times = append(times, at)
		}
	}
	return times, skipped
}

func (r *Root) stampedTime(der, signature []byte) (time.Time, error) {
	unreadable := errors.New("its timestamp cannot be read")
	var response stampResponse
	var info stampInfo
	signed := &response.Token.Signed
	if _, err := asn1.Unmarshal(der, &response); err != nil || signed.Content.Type.String() != stampInfoOID || len(signed.Signers) != 1 {
		return time.Time{}, unreadable
	}
	if _, err := asn1.Unmarshal(signed.Content.Info, &info); err != nil {
		return time.Time{}, unreadable
	}
	signer := signed.Signers[0]
	// The attributes are signed as a SET, not under the tag that they have here.
	attributes := slices.Concat([]byte{0x31}, signer.Attributes.FullBytes[1:])
	imprintHash, contentHash := hashNamed(info.Imprint.Hash), hashNamed(signer.Hash)
	switch {
	case imprintHash == 0 || contentHash == 0:
		return time.Time{}, unreadable
	case !bytes.Equal(info.Imprint.Digest, sum(imprintHash, signature)):
		return time.Time{}, Invalid("its timestamp is about another signature")
	case !bytes.Equal(messageDigest(attributes), sum(contentHash, signed.Content.Info)):
		return time.Time{}, Invalid("its timestamp was changed after it was signed")
	}
	for _, a := range r.clocks {
		if !a.valid.holds(info.Time) || checkSignature(a.chain[0].PublicKey, attributes, signer.Signature, "its timestamp's signature") != nil {
			continue
		}
		if _, err := a.chainOf(a.chain[0], info.Time, x509.ExtKeyUsageTimeStamping); err == nil {
			return info.Time, nil
		}
	}
	return time.Time{}, errors.New("no authority that the trusted root lists for that time signed its timestamp")
}

// hashNamed returns 0 for all but SHA-2.
func hashNamed(id pkix.AlgorithmIdentifier) crypto.Hash {
	const sha2 = "2.16.840.1.101.3.4.2."
	return map[string]crypto.Hash{sha2 + "1": crypto.SHA256, sha2 + "2": crypto.SHA384, sha2 + "3": crypto.SHA512}[id.Algorithm.String()]
}

// messageDigest returns the hash of the content that a signer's attributes give, if they do.
func messageDigest(der []byte) []byte {
	var attributes []struct {
		Type   asn1.ObjectIdentifier
		Values []asn1.RawValue `asn1:"set"`
	}
	if _, err := asn1.UnmarshalWithParams(der, &attributes, "set"); err != nil {
		return nil
	}
	for _, a := range attributes {
		if a.Type.String() == messageDigestOID {
			return sole(a.Values).Bytes
		}
	}
	return nil
}
