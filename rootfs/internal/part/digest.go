package part

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// BindDigest returns a digest that covers both the files of a part and what lies beside them,
// given as a hash for each name. With nothing beside them, that is the part's own digest.
func BindDigest(digest string, beside map[string]string) string {
	if len(beside) == 0 {
		return digest
	}
	hash := sha256.New()
	hash.Write([]byte(digest))
	for _, name := range slices.Sorted(maps.Keys(beside)) {
		hash.Write([]byte("\x00" + name + "\x00" + beside[name]))
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}
