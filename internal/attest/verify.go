package attest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/report"
)

// clockSkew is how far an issuer's clock may run ahead of a verifier's.
const clockSkew = 5 * time.Minute

// Requirements are what a verifier asks of a certificate. With only Keys set,
// that is an unexpired pass that all of them signed.
type Requirements struct {
	Keys []*PublicKey
	// Threshold is how many of Keys must have signed. Zero means all.
	Threshold int
	Revoked   Revocations
	// Verdicts are those accepted. None means pass.
	Verdicts []report.Verdict
	// MinBackend, if not empty, is the weakest back end accepted.
	MinBackend string
	// Digest, if not empty, is the package's that the certificate must be about.
	Digest string
	// Report and Provenance, if not nil, are the content of files that the certificate must bind.
	Report, Provenance []byte
}

// Check fails, with an input fault, if no certificate could meet r.
func (r Requirements) Check() error {
	switch keys := len(r.distinctKeys()); {
	case keys == 0:
		return fault.Input("no key was given to verify with")
	case r.Threshold < 0 || r.Threshold > keys:
		return fault.Input("the threshold is %d, and must be from 1 to %d, the number of different keys given", r.Threshold, keys)
	case r.Digest != "" && !isDigest(r.Digest):
		return fault.Input("%q is not a digest: write sha256: and 64 lower-case hexadecimal digits", r.Digest)
	case r.MinBackend != "" && !slices.Contains(report.Backends(), r.MinBackend):
		return fault.Input("%q is not a back end: use %s", r.MinBackend, strings.Join(report.Backends(), ", "))
	}
	for _, verdict := range r.Verdicts {
		if !slices.Contains(report.Verdicts(), verdict) {
			return fault.Input("%q is not a verdict: use pass, fail or inconclusive", verdict)
		}
	}
	return nil
}

// distinctKeys keeps a key that was given twice from counting twice.
func (r Requirements) distinctKeys() []*PublicKey {
	var keys []*PublicKey
	for _, key := range r.Keys {
		if !slices.ContainsFunc(keys, func(k *PublicKey) bool { return k.id == key.id }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Authentic is a certificate that enough trusted keys have signed.
type Authentic struct {
	ID string
	// Signers are the ids of the given, unrevoked keys whose signatures hold.
	Signers []string
	Claims
}

// Verify returns a nil error only if c meets the requirements at the time now.
// The error is a [*Refusal], or else that of [Requirements.Check].
//
// The result is nil unless the signatures hold. A certificate that is authentic
// and falls short, such as an expired one, gives both a result and an error.
func (c *Certificate) Verify(want Requirements, now time.Time) (*Authentic, error) {
	if err := want.Check(); err != nil {
		return nil, err
	}
	signers, err := c.signers(want)
	if err != nil {
		return nil, err
	}
	claims, err := parseClaims(c.envelope.payload)
	if err != nil {
		return nil, err
	}
	a := &Authentic{c.ID(), signers, *claims}
	return a, cmp.Or(a.checkRevoked(&want.Revoked), a.checkDates(now), a.checkFiles(want), a.checkAudit(want))
}

// signers returns the keys whose signatures count, if they are enough.
func (c *Certificate) signers(want Requirements) ([]string, error) {
	keys := want.distinctKeys()
	var signers, absent []string
	var revoked, broken error
	for _, key := range keys {
		switch signed := c.envelope.signedBy(key); {
		case signed && want.Revoked.Has(key.id):
			revoked = refuse(RevokedKey, "the key %s, which signed it, is revoked", key.id)
		case signed:
			signers = append(signers, key.id)
		case c.envelope.names(key):
			broken = tampered(key)
		default:
			absent = append(absent, key.id)
		}
	}
	switch needed := cmp.Or(want.Threshold, len(keys)); {
	case len(signers) >= needed:
		return signers, nil
	case broken != nil || revoked != nil:
		return nil, cmp.Or(broken, revoked)
	case len(signers) == 0:
		return nil, refuse(WrongKey, "no given key signed it: it has no signature by %s", strings.Join(absent, " or "))
	default:
		return nil, refuse(TooFewSigners, "it needs %d signers and has %d: it has no signature by %s", needed, len(signers), strings.Join(absent, " or "))
	}
}

func tampered(key *PublicKey) error {
	return refuse(Tampered, "the signature of %s does not match: the payload or the signature was changed after signing", key.id)
}

func (a *Authentic) checkRevoked(revoked *Revocations) error {
	if revoked.Has(a.ID) {
		return refuse(Revoked, "the certificate %s is revoked", a.ID)
	}
	if revoked.Has(a.Target.Digest) {
		return refuse(Revoked, "its package, %s, is revoked", a.Target.Digest)
	}
	for _, part := range a.Parts {
		if revoked.Has(part.Digest) {
			return refuse(Revoked, "its image's %s, %s, is revoked", part.Name, part.Digest)
		}
	}
	return nil
}

func (a *Authentic) checkDates(now time.Time) error {
	switch {
	case now.Add(clockSkew).Before(a.Issued):
		return refuse(NotYetValid, "it is not valid until %s: check this machine's clock and the issuer's", a.Issued.Format(time.RFC3339))
	case !now.Before(a.Expires):
		return refuse(Expired, "it expired at %s: audit the package again", a.Expires.Format(time.RFC3339))
	}
	return nil
}

func (a *Authentic) checkFiles(want Requirements) error {
	switch {
	case want.Digest != "" && want.Digest != a.Target.Digest:
		return refuse(WrongTarget, "it is about %s, and the target is %s", a.Target.Digest, want.Digest)
	case want.Report != nil && !holdsReport(want.Report, a.Report):
		return refuse(WrongReport, "the report was changed, or is not the JSON report that it binds, %s", a.Report)
	case want.Provenance != nil && !isProvenance(want.Provenance, a.Provenance):
		return refuse(WrongProvenance, "the provenance was changed, or is not the one that it binds")
	}
	return nil
}

func (a *Authentic) checkAudit(want Requirements) error {
	if len(want.Verdicts) == 0 {
		want.Verdicts = []report.Verdict{report.Pass}
	}
	if !slices.Contains(want.Verdicts, a.Verdict) {
		return refuse(WrongVerdict, "its verdict is %s, which is not among those required, %v", a.Verdict, want.Verdicts)
	}
	strongEnough := report.Backends()[:slices.Index(report.Backends(), want.MinBackend)+1]
	if want.MinBackend != "" && !slices.Contains(strongEnough, a.Sandbox.Backend) {
		return refuse(WeakBackend, "its back end is %s, and at least %s is required", cmp.Or(a.Sandbox.Backend, "none"), want.MinBackend)
	}
	return nil
}
