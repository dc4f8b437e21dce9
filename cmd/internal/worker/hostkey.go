package worker

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"proofcell/internal/atomicfile"
	"proofcell/internal/cache"
	"proofcell/internal/secret"
)

// A hostKey lets a host see that a secret value has changed. It never leaves the
// host, so the database's hashes are of no use for guessing the values.
type hostKey []byte

func loadHostKey(home string) (hostKey, error) {
	path := filepath.Join(home, "fleet.salt")
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	defer func() { _ = lock.Close() }()
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text := rand.Text()
		return hostKey(text), atomicfile.Write(path, strings.NewReader(text), 0o600)
	}
	return key, err
}

func (k hostKey) hash(values ...string) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(cache.Key(values...)))
	return hex.EncodeToString(mac.Sum(nil))
}

// hashSecrets hashes what the public form of a launch leaves out. It is "" if that is nothing.
func (k hostKey) hashSecrets(l secret.Launch) string {
	if !l.Private() {
		return ""
	}
	return k.hash(cache.Key(l.RevealCommand(l.Command())...), cache.Key(l.RevealArgs()...), cache.Key(l.RevealEnv()...))
}
