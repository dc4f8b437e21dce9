package attest

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/report"
)

func revoking(t testing.TB, list string) (r Revocations) {
	t.Helper()
	check(t, r.Add([]byte(list)))
	return r
}

func TestAuthenticCertificateThatFallsShort(t *testing.T) {
	key, _ := newKey(t)
	r := sample()
	issued, other := mustIssue(t, r, key), sample(flaw())
	other.Target.Parts = other.Target.Parts[:1]
	var text, otherText, both bytes.Buffer
	check(t, report.Encode(&text, r))
	check(t, report.Encode(&otherText, other))
	check(t, report.Encode(&both, []*report.Report{other, r}))

	for name, c := range map[string]struct {
		want  Requirements
		after time.Duration
		cause Cause
	}{
		"at once":            {},
		"in its last second": {after: 90*day - time.Second},
		"at its expiry":      {after: 90 * day, cause: Expired},
		"on a slow clock":    {after: -clockSkew},
		"before its issue":   {after: -clockSkew - time.Second, cause: NotYetValid},
		"revoked by id":      {want: Requirements{Revoked: revoking(t, issued.ID)}, cause: Revoked},
		"revoked by package": {want: Requirements{Revoked: revoking(t, r.Target.Digest)}, cause: Revoked},
		"revoked by base":    {want: Requirements{Revoked: revoking(t, r.Target.Parts[0].Digest)}, cause: Revoked},
		"others revoked":     {want: Requirements{Revoked: revoking(t, digestOf(nil))}},
		"its package":        {want: Requirements{Digest: r.Target.Digest}},
		"its app part":       {want: Requirements{Digest: r.Target.Parts[1].Digest}, cause: WrongTarget},
		"another verdict":    {want: Requirements{Verdicts: []report.Verdict{report.Fail}}, cause: WrongVerdict},
		"a weaker back end":  {want: Requirements{MinBackend: report.Seccomp}},
		"the same back end":  {want: Requirements{MinBackend: report.GVisor}},
		"a stronger one":     {want: Requirements{MinBackend: report.Firecracker}, cause: WeakBackend},
		"its report":         {want: Requirements{Report: text.Bytes()}},
		"its report of two":  {want: Requirements{Report: both.Bytes()}},
		"another report":     {want: Requirements{Report: otherText.Bytes()}, cause: WrongReport},
		"an empty report":    {want: Requirements{Report: []byte{}}, cause: WrongReport},
		"its provenance":     {want: Requirements{Provenance: issued.Provenance}},
		"another provenance": {want: Requirements{Provenance: mustIssue(t, other, key).Provenance}, cause: WrongProvenance},
	} {
		c.want.Keys = trusting(key).Keys
		a, err := verify(issued.Certificate, c.want, today.Add(c.after))
		if causeOf(t, err) != c.cause || a == nil {
			t.Errorf("%s: got %v and claims %v, want the claims and %q", name, err, a != nil, c.cause)
		}
	}
}

func TestOnlyAPassVerifiesByDefault(t *testing.T) {
	key, _ := newKey(t)
	unbuilt := sample()
	unbuilt.Target.Parts, unbuilt.Sandbox = nil, report.Sandbox{}
	unbuilt.Decide(report.BuildFailed, "it did not build")
	for _, r := range []*report.Report{sample(flaw()), unbuilt} {
		data, want := mustIssue(t, r, key).Certificate, trusting(key)
		if _, err := verify(data, want, today); causeOf(t, err) != WrongVerdict {
			t.Errorf("%s: got %v", r.Verdict, err)
		}
		want.Verdicts = []report.Verdict{report.Pass, r.Verdict}
		_, err := verify(data, want, today)
		check(t, err)
		want.MinBackend = report.Seccomp
		if _, err := verify(data, want, today); (causeOf(t, err) == WeakBackend) != (r == unbuilt) {
			t.Errorf("back end %q: got %v", r.Sandbox.Backend, err)
		}
	}
}

func TestEveryByteOfThePayloadIsBound(t *testing.T) {
	key, _ := newKey(t)
	genuine := mustParse(t, mustIssue(t, sample(), key).Certificate).envelope
	for i := range genuine.payload {
		payload := slices.Clone(genuine.payload)
		payload[i] ^= 1
		e := newEnvelope(payload)
		e.signatures = genuine.signatures
		if a, err := verify(encoded(t, e), trusting(key), today); causeOf(t, err) != Tampered || a != nil {
			t.Fatalf("byte %d: got %v and claims %v", i, err, a)
		}
	}
}

func TestEveryByteOfThePackageIsBound(t *testing.T) {
	key, _ := newKey(t)
	c, want := mustParse(t, mustIssue(t, sample(), key).Certificate), trusting(key)
	for i := range len(archive) {
		changed := []byte(archive)
		changed[i] ^= 1
		want.Digest = digestOf(changed)
		if _, err := c.Verify(want, today); causeOf(t, err) != WrongTarget {
			t.Fatalf("byte %d: got %v", i, err)
		}
	}
}

func TestSigners(t *testing.T) {
	issuer, _ := newKey(t)
	auditor, _ := newKey(t)
	stranger, _ := newKey(t)
	issued := mustIssue(t, sample(), issuer)
	c := mustParse(t, issued.Certificate)
	check(t, c.Sign(auditor))
	// A signature that is repeated, even under another's key id, is still one signer's.
	c.envelope.signatures = append(c.envelope.signatures, signature{auditor.public.id, c.envelope.signatures[0].value})

	for name, test := range map[string]struct {
		keys      []*PrivateKey
		threshold int
		revoked   string
		signers   int
		cause     Cause
	}{
		"the issuer":           {keys: []*PrivateKey{issuer}, signers: 1},
		"both":                 {keys: []*PrivateKey{auditor, issuer}, signers: 2},
		"the wrong key":        {keys: []*PrivateKey{stranger}, cause: WrongKey},
		"all of three":         {keys: []*PrivateKey{issuer, auditor, stranger}, cause: TooFewSigners},
		"two of three":         {keys: []*PrivateKey{issuer, auditor, stranger}, threshold: 2, signers: 2},
		"one key given twice":  {keys: []*PrivateKey{issuer, issuer, stranger}, threshold: 2, cause: TooFewSigners},
		"a revoked key":        {keys: []*PrivateKey{issuer, auditor}, revoked: issuer.public.id, cause: RevokedKey},
		"enough without it":    {keys: []*PrivateKey{issuer, auditor}, revoked: issuer.public.id, threshold: 1, signers: 1},
		"a stranger's revoked": {keys: []*PrivateKey{issuer}, revoked: stranger.public.id, signers: 1},
	} {
		want := trusting(test.keys...)
		want.Threshold, want.Revoked = test.threshold, revoking(t, test.revoked)
		a, err := verify(encoded(t, c.envelope), want, today)
		if causeOf(t, err) != test.cause || (a == nil) != (test.cause != "") || a != nil && (len(a.Signers) != test.signers || a.ID != issued.ID) {
			t.Errorf("%s: got %+v, %v", name, a, err)
		}
	}
}

func TestSignRefuses(t *testing.T) {
	key, _ := newKey(t)
	other, _ := newKey(t)
	issued := mustIssue(t, sample(), key)
	full := mustParse(t, issued.Certificate)
	full.envelope.signatures = make([]signature, maxSignatures)
	for want, err := range map[string]error{
		"has signed it already": mustParse(t, issued.Certificate).Sign(key),
		"was changed":           (&Certificate{forged(t, issued.Certificate, "gvisor", "firecracker")}).Sign(key),
		"an image's provenance": mustParse(t, issued.Provenance).Sign(other),
		"the limit":             full.Sign(other),
	} {
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestImpossibleRequirements(t *testing.T) {
	key, _ := newKey(t)
	c, twice := mustParse(t, mustIssue(t, sample(), key).Certificate), trusting(key, key).Keys
	for text, want := range map[string]Requirements{
		"no key":          {},
		"threshold is 2":  {Keys: twice, Threshold: 2},
		"threshold is -1": {Keys: twice, Threshold: -1},
		"not a verdict":   {Keys: twice, Verdicts: []report.Verdict{"passed"}},
		"not a back end":  {Keys: twice, MinBackend: "docker"},
		"not a digest":    {Keys: twice, Digest: "abc"},
	} {
		if a, err := c.Verify(want, today); a != nil || !fault.IsInput(err) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
}
