// Package download fetches files whose SHA-256 is known beforehand.
package download

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"proofcell/internal/atomicfile"
	"proofcell/internal/fault"
	"proofcell/internal/stall"
)

// maxSize stops an endless reply before it fills the disk.
const maxSize = 2 << 30

// IsURL reports whether location is for [Save] rather than a local path.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

// ParseSum returns a SHA-256 that the user gave, as lower-case hex.
func ParseSum(text string) (string, error) {
	sum, err := hex.DecodeString(strings.TrimPrefix(text, "sha256:"))
	if err != nil || len(sum) != sha256.Size {
		return "", fault.Input("%q is not a SHA-256: give 64 hexadecimal digits", text)
	}
	return hex.EncodeToString(sum), nil
}

// Save stores what address serves at path, but only if its SHA-256 is sum.
func Save(ctx context.Context, path, address, sum string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return fault.Input("download: %w", err)
	}
	name := parsed.Redacted()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return fault.Input("download %s: %w", name, err)
	}
	// The hash is of the archive: a transparently decompressed reply would miss it.
	request.Header.Set("Accept-Encoding", "identity")
	request.Close = true
	response, err := stall.Client.Do(request)
	if err != nil {
		return fmt.Errorf("download: %w; fetch it another way and name the local file", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("download %s: HTTP status %d; check the URL, or name a local file", name, response.StatusCode)
	}
	body := &checked{AtMost(response.Body, maxSize), sha256.New(), sum}
	if err := atomicfile.Write(path, body, 0o600); err != nil {
		return fmt.Errorf("download %s: %w", name, err)
	}
	return nil
}

// Sum returns the SHA-256 of a local file. Unless want is empty, another sum
// is an error of the user's input.
func Sum(path, want string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", fault.Input("%w", err)
	}
	defer func() { _ = f.Close() }()
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return "", fault.Input("%w", err)
	}
	got := hex.EncodeToString(h.Sum(nil))
	if want != "" && got != want {
		return "", fault.Input("check %s: %w", path, mismatch(got, want))
	}
	return got, nil
}

// checked is a reader that ends in an error unless its content has the sum.
type checked struct {
	content io.Reader
	hash    hash.Hash
	want    string
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.content.Read(p)
	c.hash.Write(p[:n])
	if err == io.EOF {
		if got := hex.EncodeToString(c.hash.Sum(nil)); got != c.want {
			return n, mismatch(got, c.want)
		}
	}
	return n, err
}

func mismatch(got, want string) error {
	return fmt.Errorf("its SHA-256 is %s, not %s; if you mean another release, give the hash that its publisher lists", got, want)
}
