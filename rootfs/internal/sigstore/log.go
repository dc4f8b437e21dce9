package sigstore

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// An Entry is a transparency log's record of a signature.
type Entry struct {
	LogID                    keyID
	LogIndex, IntegratedTime integer
	CanonicalizedBody        []byte
	InclusionPromise         struct{ SignedEntryTimestamp []byte }
	InclusionProof           *inclusionProof
}

type inclusionProof struct {
	LogIndex, TreeSize integer
	RootHash           []byte
	Hashes             [][]byte
	Checkpoint         struct{ Envelope string }
}

// checkEntries requires an entry of a trusted log, and that each such entry holds.
// It returns the stamped times, with those that the logs have signed.
func (r *Root) checkEntries(entries []Entry, s signing, stamped []time.Time, needsProof bool) ([]time.Time, error) {
	if len(entries) == 0 {
		return nil, Invalid("it has no transparency log entry")
	}
	times := slices.Clone(stamped)
	var used []log
	for _, e := range entries {
		l, trusted := findLog(r.logs, e.LogID.KeyID)
		if !trusted {
			continue
		}
		used = append(used, l)
		if err := checkBody(e.CanonicalizedBody, s); err != nil {
			return nil, err
		}
		promise := e.InclusionPromise.SignedEntryTimestamp
		if len(promise) > 0 {
			// Only the promise vouches for the entry's time. This is its canonical JSON.
			promised := fmt.Sprintf(`{"body":%q,"integratedTime":%d,"logID":"%x","logIndex":%d}`,
				base64.StdEncoding.EncodeToString(e.CanonicalizedBody), e.IntegratedTime, l.id, e.LogIndex)
			if err := checkSignature(l.key, []byte(promised), promise, "the log's signature on its entry"); err != nil {
				return nil, err
			}
			times = append(times, time.Unix(int64(e.IntegratedTime), 0))
		}
		// The first version of a bundle may have a proof without a checkpoint, which proves nothing.
		if p := e.InclusionProof; p != nil && p.Checkpoint.Envelope != "" {
			if err := p.check(l, e.CanonicalizedBody); err != nil {
				return nil, err
			}
		} else if needsProof || len(promise) == 0 {
			return nil, Invalid("its log entry has no proof of inclusion")
		}
	}
	if len(used) == 0 {
		return nil, errors.New("the trusted root does not list its transparency log")
	}
	for _, l := range used {
		if slices.ContainsFunc(times, func(t time.Time) bool { return !l.valid.holds(t) }) {
			return nil, errors.New("the trusted root does not list its transparency log for the time of signing")
		}
	}
	return times, nil
}

// check requires that the log has signed a tree that holds the body.
func (p *inclusionProof) check(l log, body []byte) error {
	checkpoint, err := note.Open([]byte(p.Checkpoint.Envelope), checkpointKey{log: l})
	if err != nil {
		return Invalid("the log's signature on its checkpoint is wrong or missing")
	}
	lines := strings.SplitN(checkpoint.Text, "\n", 4) // the log's name, the size, the hash, and any more
	if len(lines) < 4 || lines[1] != strconv.FormatInt(int64(p.TreeSize), 10) || lines[2] != base64.StdEncoding.EncodeToString(p.RootHash) {
		return Invalid("the log's checkpoint is of another tree than its proof of inclusion")
	}
	const wrong, maxTree = Invalid("its proof of inclusion in the log is wrong"), 1 << 62
	var hashes []tlog.Hash
	for _, hash := range append([][]byte{p.RootHash}, p.Hashes...) {
		if len(hash) != tlog.HashSize {
			return wrong
		}
		hashes = append(hashes, tlog.Hash(hash))
	}
	if p.TreeSize > maxTree || tlog.CheckRecord(hashes[1:], int64(p.TreeSize), hashes[0], int64(p.LogIndex), tlog.RecordHash(body)) != nil {
		return wrong
	}
	return nil
}

// A checkpointKey finds and verifies a log's signature among those of its witnesses.
type checkpointKey struct {
	log
	name string
	hint uint32
}

func (k checkpointKey) Verifier(name string, hint uint32) (note.Verifier, error) {
	if !bytes.HasPrefix(k.checkpointID, binary.BigEndian.AppendUint32(nil, hint)) {
		return nil, &note.UnknownVerifierError{Name: name, KeyHash: hint}
	}
	return checkpointKey{k.log, name, hint}, nil
}

func (k checkpointKey) Name() string    { return k.name }
func (k checkpointKey) KeyHash() uint32 { return k.hint }

func (k checkpointKey) Verify(message, signature []byte) bool {
	return checkSignature(k.key, message, signature, "a checkpoint's signature") == nil
}
