package attest

import (
	"fmt"

	"proofcell/internal/inert"
)

// A Cause is a short, stable name for why a certificate is refused.
type Cause string

// With these causes, nothing that the certificate says can be believed.
const (
	Malformed     Cause = "malformed"
	WrongType     Cause = "wrong-type"
	Tampered      Cause = "tampered"
	WrongKey      Cause = "wrong-key"
	TooFewSigners Cause = "too-few-signers"
	RevokedKey    Cause = "revoked-key"
)

// With these causes, the certificate is authentic and falls short.
const (
	Revoked         Cause = "revoked"
	NotYetValid     Cause = "not-yet-valid"
	Expired         Cause = "expired"
	WrongTarget     Cause = "wrong-target"
	WrongReport     Cause = "wrong-report"
	WrongProvenance Cause = "wrong-provenance"
	WrongVerdict    Cause = "wrong-verdict"
	WeakBackend     Cause = "weak-backend"
)

// A Refusal says why a certificate does not verify.
type Refusal struct {
	Cause  Cause
	Detail string // one inert line of bounded length
}

func (r *Refusal) Error() string { return r.Detail }

func refuse(cause Cause, format string, args ...any) error {
	return &Refusal{cause, inert.Line(inert.Clip(fmt.Sprintf(format, args...), 600))}
}
