package attest

import (
	"bytes"
	"encoding/json"

	"proofcell/internal/report"
)

// reportDigest hashes a report as --format json writes it alone.
func reportDigest(r *report.Report) (string, error) {
	var text bytes.Buffer
	if err := report.Encode(&text, r); err != nil {
		return "", err
	}
	return digestOf(text.Bytes()), nil
}

// holdsReport reports whether text, a JSON report or an array of them, holds
// the one with the digest, however it is indented. It does not decode reports,
// so one with fields that this version lacks still matches.
func holdsReport(text []byte, digest string) bool {
	var reports []json.RawMessage
	if json.Unmarshal(text, &reports) != nil {
		reports = []json.RawMessage{text}
	}
	for _, r := range reports {
		var indented bytes.Buffer
		if json.Indent(&indented, bytes.TrimSpace(r), "", "  ") == nil && digestOf(append(indented.Bytes(), '\n')) == digest {
			return true
		}
	}
	return false
}

// isProvenance reports whether data is an envelope whose payload has the
// digest. The certificate's signatures vouch for that payload.
func isProvenance(data []byte, digest string) bool {
	e, err := parseEnvelope(data)
	return err == nil && digestOf(e.payload) == digest
}
