package attest

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"unicode"

	"proofcell/internal/fault"
	"proofcell/internal/textfile"
)

// Revocations are the certificates, digests and keys that are no longer
// believed. The zero value revokes nothing.
type Revocations struct{ entries map[string]bool }

// Add reads a list with one certificate id, SHA-256 or key id a line, and
// comments from #. It refuses a word that is none of these with an input fault,
// because skipping a mistyped entry would leave its certificate valid.
func (r *Revocations) Add(list []byte) error {
	text, err := textfile.Decode(list)
	if err != nil {
		return err
	}
	if r.entries == nil {
		r.entries = map[string]bool{}
	}
	for i, line := range strings.Split(string(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for j, word := range strings.FieldsFunc(line, separatesEntries) {
			entry, ok := parseEntry(word)
			if !ok {
				return fault.Input("line %d: word %d is not a certificate id (%s...), a digest (sha256:...) or a key id (SHA256:...); start a comment with #", i+1, j+1, idPrefix)
			}
			r.entries[entry] = true
		}
	}
	return nil
}

// separatesEntries covers what spreadsheets and web pages put around a pasted value.
func separatesEntries(r rune) bool {
	return unicode.IsSpace(r) || unicode.In(r, unicode.Cf, unicode.Quotation_Mark) || r == ',' || r == ';'
}

// parseEntry returns an entry in lower case. That goes for a key id too, which
// has bits enough to stay unique.
func parseEntry(word string) (string, bool) {
	entry := strings.TrimSuffix(strings.ToLower(word), "=")
	if sum, ok := strings.CutPrefix(entry, strings.ToLower(idPrefix)); ok {
		return entry, isHex(sum, idDigits)
	}
	sum := strings.TrimPrefix(entry, digestPrefix)
	fingerprint, err := base64.RawStdEncoding.DecodeString(sum)
	return digestPrefix + sum, isHex(sum, 2*sha256.Size) || sum != entry && err == nil && len(fingerprint) == sha256.Size
}

// Has reports whether a certificate's id, a digest or a key's id is revoked.
func (r *Revocations) Has(id string) bool { return r.entries[strings.ToLower(id)] }

// Entries returns what is revoked, sorted and in lower case. [Revocations.Add] reads them back.
func (r *Revocations) Entries() []string { return slices.Sorted(maps.Keys(r.entries)) }
