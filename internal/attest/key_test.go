package attest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/fault"
)

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func TestKeysAreKept(t *testing.T) {
	key, prefix := newKey(t)
	if info, err := os.Stat(prefix + ".key"); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the private key is %v (%v)", info, err)
	}
	for _, paths := range [][2]string{{prefix + ".key", prefix + ".new"}, {prefix + ".new", prefix + ".pub"}} {
		if _, err := CreateKeys(paths[0], paths[1]); !fault.IsInput(err) || !strings.Contains(err.Error(), "never overwritten") {
			t.Errorf("got %v", err)
		}
		if _, err := os.Stat(prefix + ".new"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("half a pair was left: %v", err)
		}
	}
	private, err := ReadPrivateKey(prefix + ".key")
	check(t, err)
	pasted := "\ufeffOur key:\r\n  " + strings.ReplaceAll(string(readFile(t, prefix+".pub")), "\n", " \r\n  ")
	public, err := ReadPublicKey(writeFile(t, []byte(pasted)))
	check(t, err)
	if !private.key.Equal(key.key) || public.ID() != key.Public().ID() {
		t.Error("the keys changed")
	}
}

func TestBadKeys(t *testing.T) {
	_, prefix := newKey(t)
	p384, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	check(t, err)
	der, err := x509.MarshalECPrivateKey(p384)
	check(t, err)
	block := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	private := func(data []byte) error { _, err := ReadPrivateKey(writeFile(t, data)); return err }
	public := func(data []byte) error { _, err := ReadPublicKey(writeFile(t, data)); return err }
	for want, err := range map[string]error{
		"is a public key":    private(readFile(t, prefix+".pub")),
		"is a private key":   public(readFile(t, prefix+".key")),
		"is encrypted":       private(block("ENCRYPTED SIGSTORE PRIVATE KEY", der)),
		"not an ECDSA P-256": private(slices.Concat(block("EC PARAMETERS", nil), block("EC PRIVATE KEY", der))),
		"damaged":            public(block("PUBLIC KEY", der)),
		"no PEM key":         public([]byte("text")),
		"2 PEM blocks":       public(bytes.Repeat(readFile(t, prefix+".pub"), 2)),
	} {
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
