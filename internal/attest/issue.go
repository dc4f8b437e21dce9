package attest

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/internal/report"
)

// Issued is what [Issue] made. The two files are DSSE envelopes in JSON.
type Issued struct {
	ID          string
	Expires     time.Time
	Certificate []byte
	Provenance  []byte // nil if the target did not build, and so has no image
}

// Issue certifies a finished report, whatever its verdict, from now until
// validity has passed. A pass that rests on an accepted finding ends no later
// than the acceptance. A report that cannot be certified is an input fault.
func Issue(r *report.Report, key *PrivateKey, now time.Time, validity time.Duration) (*Issued, error) {
	issued, err := issue(r, key, now.UTC().Truncate(time.Second), validity)
	if err != nil {
		return nil, fmt.Errorf("no certificate for %s: %w", inert.Line(inert.Clip(r.Title(), 200)), err)
	}
	return issued, nil
}

func issue(r *report.Report, key *PrivateKey, now time.Time, validity time.Duration) (*Issued, error) {
	if r.Target.Digest == "" {
		return nil, fault.Input("none of its code was obtained, so there is no digest to certify (%s)", inert.Line(inert.Clip(r.Reason, 300)))
	}
	c := claimsOf(r)
	var err error
	c.Issued = now
	if c.Expires, err = expiry(r, now, validity); err != nil {
		return nil, err
	}
	if c.Report, err = reportDigest(r); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, fault.Input("%w", err)
	}

	var provenance, certificate bytes.Buffer
	if len(c.Parts) > 0 {
		e, err := sealProvenance(r, key)
		if err != nil {
			return nil, err
		}
		if err := e.encode(&provenance); err != nil {
			return nil, err
		}
		c.Provenance = digestOf(e.payload)
	}
	e, err := seal(key, []resource{newResource(cmp.Or(c.Target.Name, c.Target.Ref), c.Target.Digest)}, claimsType, c)
	if err != nil {
		return nil, err
	}
	if err := e.encode(&certificate); err != nil {
		return nil, err
	}
	return &Issued{(&Certificate{e}).ID(), c.Expires, certificate.Bytes(), provenance.Bytes()}, nil
}

func expiry(r *report.Report, now time.Time, validity time.Duration) (time.Time, error) {
	end := now.Add(validity)
	for _, f := range r.Findings {
		accepted := f.Accepted
		f.Accepted = nil
		if r.Verdict != report.Pass || accepted == nil || !r.Fails(f) {
			continue
		}
		lastDay, err := time.Parse(time.DateOnly, accepted.Expires)
		lapses := lastDay.AddDate(0, 0, 1)
		if err != nil || !lapses.After(now) {
			return end, fault.Input("its pass rests on accepting %s until %q, which is not a date to come", f.ID, accepted.Expires)
		}
		if lapses.Before(end) {
			end = lapses
		}
	}
	return end, nil
}
