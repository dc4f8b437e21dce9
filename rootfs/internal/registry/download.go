package registry

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/part"
)

// MaxArchive bounds a package as it is downloaded.
const MaxArchive = 512 << 20

// ArchiveFile is the name of a download in the folder that it is saved to.
const ArchiveFile = "archive"

// A Checksum is a hash that a registry lists. The zero value stands for none.
type Checksum struct {
	Algorithm crypto.Hash
	Sum       []byte
}

func (c Checksum) String() string {
	return fmt.Sprintf("%s:%.64x", strings.ReplaceAll(strings.ToLower(c.Algorithm.String()), "-", ""), c.Sum)
}

// FetchPackage stores a registry's file as the archive in dir.
func FetchPackage(ctx context.Context, client *Client, u *url.URL, want Checksum, dir string) (Origin, error) {
	response, err := client.get(ctx, u, acceptFile)
	if err != nil {
		return Origin{}, err
	}
	defer func() { _ = response.Body.Close() }()
	hash := cmp.Or(want.Algorithm, crypto.SHA256).New()
	attested := sha512.New()
	digest, err := SaveArchive(dir, response.Body, io.MultiWriter(hash, attested))
	o := Origin{Digest: digest, SHA512: hex.EncodeToString(attested.Sum(nil))}
	if err != nil || want.Algorithm == 0 {
		return o, err
	}
	if got := (Checksum{want.Algorithm, hash.Sum(nil)}); !bytes.Equal(got.Sum, want.Sum) {
		if mayBeCut(response) {
			return Origin{}, errMayBeCut
		}
		return Origin{}, &part.IntegrityError{Want: want.String(), Got: got.String()}
	}
	o.Integrity = "verified"
	return o, nil
}

// SaveArchive copies r to the archive in dir and to also, and returns its digest.
func SaveArchive(dir string, r io.Reader, also io.Writer) (string, error) {
	out, err := os.Create(filepath.Join(dir, ArchiveFile))
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(out, also, digest), io.LimitReader(r, MaxArchive+1))
	if err = errors.Join(err, out.Close()); err == nil && size > MaxArchive {
		err = fault.Input("it is over the limit of %d bytes", MaxArchive)
	}
	return fmt.Sprintf("sha256:%x", digest.Sum(nil)), err
}

// An Origin is what is cached about a target beside its files.
type Origin struct {
	Digest         string
	Published      time.Time
	Integrity      string
	SHA512         string // of a download, in hexadecimal
	Attested       bool   // whether the registry lists provenance
	AttestationURL string // where that is, on the user's registry
	Dependent      bool   // whether the registry lists dependencies for an npm package, whatever its manifest says
	File           string // the name of a Python package's archive
	Pythons        string // the versions of Python that it is for
}
