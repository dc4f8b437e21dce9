package sigstore

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"
)

var errLogPeriod = errors.New("the trusted root does not list its transparency log for the time of signing")

// checkLog requires an entry of a trusted log, and that each such entry holds.
// It returns the times of signing that those logs and trusted timestamp authorities vouch for.
// There is one at least, and the certificate was valid at each.
func (r *Root) checkLog(b *bundle.Bundle, c *x509.Certificate) ([]time.Time, error) {
	entries, err := b.TlogEntries()
	if err != nil {
		return nil, err
	}
	times, unstamped := r.stampedTimes(b)
	if IsInvalid(unstamped) {
		return nil, unstamped
	}
	var logs []*root.TransparencyLog
	for _, entry := range entries {
		log := r.trusted.RekorLogs()[hex.EncodeToString([]byte(entry.LogKeyID()))]
		if log == nil {
			continue
		}
		logs = append(logs, log)
		if entry.HasInclusionPromise() {
			if err := r.checkPromise(entry, log); err != nil {
				return nil, err
			}
			times = append(times, entry.IntegratedTime())
		}
		if err := checkProof(entry.TransparencyLogEntry()); err != nil {
			return nil, err
		}
	}
	if len(logs) == 0 {
		return nil, errors.New("the trusted root does not list its transparency log")
	}
	if slices.ContainsFunc(times, func(at time.Time) bool { return at.Before(c.NotBefore) || at.After(c.NotAfter) }) {
		return nil, Invalid("it was signed outside the time in which its certificate was valid")
	}
	if _, err := verify.VerifyTlogEntry(b, r.trusted, 1, false); err != nil {
		reason, _, _ := strings.Cut(err.Error(), ": calculated root:") // which is followed by raw bytes
		return nil, Invalid("its log entry does not hold: " + reason)
	}
	if len(times) == 0 && unstamped != nil {
		return nil, unstamped
	}
	if len(times) == 0 {
		return nil, errors.New("neither its log nor a timestamp says when it was signed")
	}
	// The library holds a log to its period only where the log itself gave the time.
	for _, log := range logs {
		if slices.ContainsFunc(times, func(at time.Time) bool { return !covers(log, at) }) {
			return nil, errLogPeriod
		}
	}
	return times, nil
}

// checkPromise checks a log's signature on its entry and the entry's time. The library passes over a wrong one.
func (r *Root) checkPromise(entry *tlog.Entry, log *root.TransparencyLog) error {
	if !covers(log, entry.IntegratedTime()) {
		return errLogPeriod
	}
	if tlog.VerifySET(entry, r.trusted.RekorLogs()) != nil {
		return Invalid("the log's signature on its entry is wrong")
	}
	return nil
}

// checkProof requires that an entry's body, its proof of inclusion and its checkpoint agree.
// For Rekor v2 the library rebuilds the first two from the rest, and would not see that they were changed.
func checkProof(entry *protorekor.TransparencyLogEntry) error {
	p := entry.GetInclusionProof()
	if p == nil {
		return nil
	}
	_, tree, _ := strings.Cut(p.GetCheckpoint().GetEnvelope(), "\n") // after the log's name come the size and the hash
	if !strings.HasPrefix(tree, fmt.Sprintf("%d\n%s\n", p.TreeSize, base64.StdEncoding.EncodeToString(p.RootHash))) {
		return Invalid("the log's checkpoint is of another tree than its proof of inclusion")
	}
	leaf := rfc6962.DefaultHasher.HashLeaf(entry.CanonicalizedBody)
	err := proof.VerifyInclusion(rfc6962.DefaultHasher, uint64(p.LogIndex), uint64(p.TreeSize), leaf, p.Hashes, p.RootHash)
	if err != nil {
		return Invalid("its proof of inclusion in the log is wrong")
	}
	return nil
}
