package sigstore

import (
	"crypto/x509"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	ct "github.com/google/certificate-transparency-go"
	"github.com/google/certificate-transparency-go/x509util"
	"github.com/sigstore/sigstore-go/pkg/verify"
)

// checkCertificate requires that an authority which is trusted for each time of signing issued and logged the certificate.
func (r *Root) checkCertificate(c *x509.Certificate, times []time.Time) error {
	var chains [][]*x509.Certificate
	for _, at := range times {
		var err error
		chains, err = verify.VerifyLeafCertificate(at, c, r.trusted)
		if err != nil {
			return errors.New("no authority that the trusted root lists issued its certificate for signing code")
		}
	}
	proofs, err := x509util.ParseSCTsFromCertificate(c.Raw)
	switch {
	case err != nil || len(proofs) == 0:
		return Invalid("its certificate has no readable proof that it was logged")
	case !slices.ContainsFunc(proofs, r.listsLogOf):
		return errors.New("the trusted root does not list the log that holds its certificate")
	case verify.VerifySignedCertificateTimestamp(chains, 1, r.trusted) != nil:
		return Invalid("the certificate log's signature on its certificate is wrong")
	}
	return nil
}

func (r *Root) listsLogOf(sct *ct.SignedCertificateTimestamp) bool {
	log := r.trusted.CTLogs()[hex.EncodeToString(sct.LogID.KeyID[:])]
	return log != nil && covers(log, ct.TimestampToTime(sct.Timestamp))
}
