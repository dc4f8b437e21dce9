package sigstore

import (
	"bytes"
	"errors"
	"time"

	"github.com/digitorus/pkcs7"
	"github.com/digitorus/timestamp"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/verify"
)

// stampedTimes returns the times that trusted RFC 3161 authorities gave the signature.
// An error that is not [Invalid] says why one of the timestamps gave none.
func (r *Root) stampedTimes(b *bundle.Bundle) ([]time.Time, error) {
	skipped := errors.New("no authority that the trusted root lists for that time signed its timestamp")
	for _, listed := range b.GetVerificationMaterial().GetTimestampVerificationData().GetRfc3161Timestamps() {
		stamp, err := timestamp.ParseResponse(listed.GetSignedTimestamp())
		if err != nil || !stamp.HashAlgorithm.Available() {
			skipped = errors.New("its timestamp cannot be read")
			continue
		}
		hash := stamp.HashAlgorithm.New()
		hash.Write(b.GetDsseEnvelope().GetSignatures()[0].GetSig())
		if !bytes.Equal(stamp.HashedMessage, hash.Sum(nil)) {
			return nil, Invalid("its timestamp is about another signature")
		}
	}
	stamps, failures, err := verify.VerifySignedTimestamp(b, r.trusted)
	if errors.As(errors.Join(failures...), new(*pkcs7.MessageDigestMismatchError)) {
		return nil, Invalid("its timestamp was changed after it was signed")
	}
	var times []time.Time
	for _, stamp := range stamps {
		times = append(times, stamp.Time)
	}
	if len(failures) > 0 {
		return times, skipped
	}
	return times, err
}
