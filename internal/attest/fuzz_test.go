package attest

import (
	"slices"
	"strings"
	"testing"

	"proofcell/internal/fault"
)

// No list that is taken hides the entry after it, and what a site publishes of one revokes the same.
func FuzzRevocations(f *testing.F) {
	id := idPrefix + strings.Repeat("0a", idDigits/2)
	f.Add("# ours\r\n“" + id + "”, " + digestOf(nil) + ";\u200bSHA256:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=")
	f.Add("PCC-1 #")
	f.Fuzz(func(t *testing.T, list string) {
		var first, again Revocations
		if err := first.Add([]byte(list + "\n" + id)); err != nil {
			if !fault.IsInput(err) {
				t.Errorf("%v is no input fault", err)
			}
			return
		}
		if isUTF16 := strings.ContainsRune(list, 0) || strings.HasPrefix(list, "\xff\xfe") || strings.HasPrefix(list, "\xfe\xff"); !isUTF16 && !first.Has(id) {
			t.Error("the last entry was lost")
		}
		if err := again.Add([]byte(strings.Join(first.Entries(), "\n"))); err != nil || !slices.Equal(again.Entries(), first.Entries()) {
			t.Errorf("%q is read back as %q: %v", first.Entries(), again.Entries(), err)
		}
	})
}
