package rootfs

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/archive"
	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/rootfs/internal/pypi"
)

const (
	maxArchive = 512 << 20

	// The files of a package's cache entry, beside its part.
	archiveFile = "archive"
	originFile  = "origin.json"
)

// A format is how a target's code was packed.
type format int

const (
	loose   format = iota // not at all
	tarball               // by npm, or by tar
	wheel
	sourcePackage // Python's
	mcpBundle     // MCPB
)

// parsePackageFile takes a local archive, by its extension.
func parsePackageFile(ref string) (source, error) {
	name := filepath.Base(ref)
	extension := filepath.Ext(name)
	if strings.HasSuffix(name, ".tar.gz") {
		extension = ".tar.gz"
	}
	f, ok := map[string]format{".tgz": tarball, ".tar.gz": tarball, ".whl": wheel, ".mcpb": mcpBundle, ".dxt": mcpBundle}[extension]
	if !ok {
		return nil, nil
	}
	if info, err := os.Stat(ref); err != nil || !info.Mode().IsRegular() {
		return nil, fault.Input("there is no file %q", ref)
	}
	listed := pypi.File{Name: name}
	if f == wheel && listed.Version() == "" {
		return nil, fault.Input("%q is not named as a wheel is: NAME-VERSION-PYTHON-ABI-PLATFORM.whl", name)
	}
	return fetcher(func(ctx context.Context, j *job) (*code, error) {
		dir, err := j.scratchDir()
		if err != nil {
			return nil, err
		}
		in, err := os.Open(ref)
		if err != nil {
			return nil, fault.Input("read the target: %w", err)
		}
		defer func() { _ = in.Close() }()
		// The copy that is hashed is the one that is unpacked.
		digest, err := saveArchive(dir, in, io.Discard)
		if err != nil {
			return nil, fmt.Errorf("read %q: %w", ref, err)
		}
		c, err := j.storedPackage(ctx, name, []string{"file", name, digest}, func(entry string) (origin, error) {
			if err := os.Rename(filepath.Join(dir, archiveFile), filepath.Join(entry, archiveFile)); err != nil {
				return origin{}, err
			}
			return origin{Digest: digest, File: name, Pythons: listed.Pythons()}, j.storeArchive(ctx, entry, f, name)
		})
		if err != nil {
			return nil, err
		}
		c.format, c.folder = f, strings.TrimSuffix(name, extension)
		return c, nil
	}), nil
}

// storedPackage returns the code in a cache entry. If there is none, fill puts a
// part in the entry's folder, and any archive that it came from.
func (j *job) storedPackage(ctx context.Context, label string, key []string, fill func(dir string) (origin, error)) (*code, error) {
	dir, err := j.image.entry(ctx, j.Cache, "package", label, key, func(dir string) error {
		o, err := fill(dir)
		if err != nil {
			return err
		}
		return writeJSON(filepath.Join(dir, originFile), o)
	})
	if err != nil {
		return nil, err
	}
	c := &code{archive: filepath.Join(dir, archiveFile)}
	if c.part, err = readPart(dir); err != nil {
		return nil, err
	}
	return c, readJSON(filepath.Join(dir, originFile), &c.origin)
}

// A checksum is a hash that a registry lists. The zero value stands for none.
type checksum struct {
	algorithm crypto.Hash
	sum       []byte
}

func (c checksum) String() string {
	return fmt.Sprintf("%s:%.64x", strings.ReplaceAll(strings.ToLower(c.algorithm.String()), "-", ""), c.sum)
}

// checkListedHash fails unless a target has the hash that its listing gives, if that gives one.
// The first of digests is the target's own, and any others are further names of it.
func checkListedHash(listed string, digests ...string) error {
	if listed == "" || slices.Contains(digests, "sha256:"+listed) {
		return nil
	}
	return &MismatchError{
		Problem: fmt.Sprintf("its listing gives the hash sha256:%s, and the file that your registry serves for this system has %s",
			inert.Line(inert.Clip(listed, 2*sha256.Size)), digests[0]),
		Remedy: "have its publisher correct the listing, or get the listed file and audit that by its path",
	}
}

// fetchPackage stores a registry's file as the archive in dir.
func fetchPackage(ctx context.Context, client *registryClient, u *url.URL, want checksum, dir string) (origin, error) {
	response, err := client.get(ctx, u, acceptFile)
	if err != nil {
		return origin{}, err
	}
	defer func() { _ = response.Body.Close() }()
	hash, attested := cmp.Or(want.algorithm, crypto.SHA256).New(), sha512.New()
	digest, err := saveArchive(dir, response.Body, io.MultiWriter(hash, attested))
	o := origin{Digest: digest, SHA512: hex.EncodeToString(attested.Sum(nil))}
	if err != nil || want.algorithm == 0 {
		return o, err
	}
	if got := (checksum{want.algorithm, hash.Sum(nil)}); !bytes.Equal(got.sum, want.sum) {
		if mayBeCut(response) {
			return origin{}, errMayBeCut
		}
		return origin{}, &IntegrityError{Want: want.String(), Got: got.String()}
	}
	o.Integrity = "verified"
	return o, nil
}

// saveArchive copies r to the archive in dir and to also, and returns its digest.
func saveArchive(dir string, r io.Reader, also io.Writer) (string, error) {
	out, err := os.Create(filepath.Join(dir, archiveFile))
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(out, also, digest), io.LimitReader(r, maxArchive+1))
	if err = errors.Join(err, out.Close()); err == nil && size > maxArchive {
		err = fault.Input("it is over the limit of %d bytes", maxArchive)
	}
	return fmt.Sprintf("sha256:%x", digest.Sum(nil)), err
}

// storeArchive writes the content of the archive in dir as a part beside it.
func (j *job) storeArchive(ctx context.Context, dir string, f format, name string) error {
	scratch, err := j.scratchDir()
	if err != nil {
		return err
	}
	if err := unpackArchive(scratch, filepath.Join(dir, archiveFile), f == tarball || strings.HasSuffix(name, ".gz")); err != nil {
		return fault.Input("unpack %q: %w", name, err)
	}
	top, err := os.ReadDir(scratch)
	if err != nil {
		return err
	}
	if (f == tarball || f == sourcePackage) && len(top) == 1 && top[0].Type() == fs.ModeDir {
		scratch = filepath.Join(scratch, top[0].Name())
	}
	files, err := j.readScratch(scratch)
	if err != nil {
		return fault.Input("unpack %q: %w", name, err)
	}
	return writePart(ctx, dir, appRole, files)
}

func unpackArchive(dir, name string, isTar bool) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if isTar {
		plain, err := gzip.NewReader(f)
		if err != nil {
			return err
		}
		return archive.Untar(dir, plain, appLimits)
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return archive.Unzip(dir, f, info.Size(), appLimits)
}

// readScratch plans a copy of what was unpacked in dir.
func (j *job) readScratch(dir string) (fileSet, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	j.scratch.hold(root)
	files, err := readFileSet(root.FS(), nil)
	if err != nil {
		return nil, inertError{err}
	}
	return files, nil
}
