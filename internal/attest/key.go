package attest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"proofcell/internal/fault"
	"proofcell/internal/textfile"
)

const maxKeyFile = 64 << 10

// A PublicKey verifies signatures. It is ECDSA on P-256, as cosign's own keys are.
type PublicKey struct {
	key *ecdsa.PublicKey
	id  string
}

// ID returns the key's OpenSSH fingerprint, which is the key id that cosign expects.
func (k *PublicKey) ID() string { return k.id }

// PEM returns the key as [ReadPublicKey] reads it.
func (k *PublicKey) PEM() []byte {
	der, _ := x509.MarshalPKIXPublicKey(k.key) // a key on P-256 always encodes
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
}

// A PrivateKey signs.
type PrivateKey struct {
	key    *ecdsa.PrivateKey
	public *PublicKey
}

// Public returns the key that verifies k's signatures.
func (k *PrivateKey) Public() *PublicKey { return k.public }

// CreateKeys writes a new pair of keys as PEM, the private one for its owner
// alone. It replaces no file, and writes both or neither.
func CreateKeys(privatePath, publicPath string) (*PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	private, privateErr := x509.MarshalPKCS8PrivateKey(key)
	public, publicErr := x509.MarshalPKIXPublicKey(key.Public())
	if err := errors.Join(privateErr, publicErr); err != nil {
		return nil, err
	}
	if err := createPEM(privatePath, &pem.Block{Type: "PRIVATE KEY", Bytes: private}, 0o600); err != nil {
		return nil, err
	}
	if err := createPEM(publicPath, &pem.Block{Type: "PUBLIC KEY", Bytes: public}, 0o644); err != nil {
		return nil, errors.Join(err, os.Remove(privatePath))
	}
	return newPrivateKey(privatePath, key)
}

func createPEM(path string, block *pem.Block, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fault.Input("%s exists, and a key is never overwritten: choose another name", path)
	} else if err != nil {
		return fault.Input("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if err := errors.Join(pem.Encode(f, block), f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// ReadPrivateKey reads an unencrypted PEM key. Its errors are input faults.
func ReadPrivateKey(path string) (*PrivateKey, error) {
	block, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	var key any
	switch {
	case strings.Contains(block.Type, "ENCRYPTED") || block.Headers["DEK-Info"] != "":
		return nil, fault.Input("%s is encrypted: decrypt it into a pipe, or make a key with `proofcell keygen`", path)
	case block.Type == "PUBLIC KEY":
		return nil, fault.Input("%s is a public key: signing takes the private one, the .key file", path)
	case block.Type == "PRIVATE KEY":
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	case block.Type == "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(block.Bytes)
	}
	if err != nil {
		return nil, fault.Input("%s holds a damaged key: %w", path, err)
	}
	private, ok := key.(*ecdsa.PrivateKey)
	if !ok {
		return nil, unsupportedKey(path)
	}
	return newPrivateKey(path, private)
}

// ReadPublicKey reads a PEM key. Its errors are input faults.
func ReadPublicKey(path string) (*PublicKey, error) {
	block, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	var key any
	switch {
	case strings.HasSuffix(block.Type, "PRIVATE KEY"):
		return nil, fault.Input("%s is a private key: verifying takes the public one, the .pub file", path)
	case block.Type == "PUBLIC KEY":
		if key, err = x509.ParsePKIXPublicKey(block.Bytes); err != nil {
			return nil, fault.Input("%s holds a damaged key: %w", path, err)
		}
	}
	public, ok := key.(*ecdsa.PublicKey)
	if !ok {
		return nil, unsupportedKey(path)
	}
	return newPublicKey(path, public)
}

// readPEM returns a file's one key, even if a YAML file or a mail has indented it.
func readPEM(path string) (*pem.Block, error) {
	text, err := textfile.Read(path, maxKeyFile)
	if err != nil {
		return nil, err
	}
	var rest []byte
	for line := range strings.Lines(string(text)) {
		rest = append(rest, strings.TrimSpace(line)+"\n"...)
	}
	var keys []*pem.Block
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "EC PARAMETERS" {
			keys = append(keys, block)
		}
	}
	switch len(keys) {
	case 0:
		return nil, fault.Input("%s holds no PEM key: make one with `proofcell keygen`", path)
	case 1:
		return keys[0], nil
	}
	return nil, fault.Input("%s holds %d PEM blocks: give each key in a file of its own", path, len(keys))
}

func newPrivateKey(path string, key *ecdsa.PrivateKey) (*PrivateKey, error) {
	public, err := newPublicKey(path, &key.PublicKey)
	if err != nil {
		return nil, err
	}
	return &PrivateKey{key, public}, nil
}

func newPublicKey(path string, key *ecdsa.PublicKey) (*PublicKey, error) {
	if key.Curve != elliptic.P256() {
		return nil, unsupportedKey(path)
	}
	id, err := dsse.SHA256KeyID(key)
	if err != nil {
		return nil, err
	}
	return &PublicKey{key, id}, nil
}

func unsupportedKey(path string) error {
	return fault.Input("%s is not an ECDSA P-256 key: make one with `proofcell keygen`", path)
}
