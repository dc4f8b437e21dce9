package rootfs

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"proofcell/rootfs/internal/pypi"
)

// oldestUV is the first that has every command and option that a build uses.
const oldestUV = "0.6.0"

// uvToolchain returns the part that holds uv: the host's, or else the newest in the user's index.
// If there is neither, the error is a [*MismatchError].
func (j *job) uvToolchain(ctx context.Context, x *installer) (Part, error) {
	program, err := j.hostUV(ctx)
	if err != nil {
		return Part{}, err
	}
	if program != "" {
		return j.image.part(ctx, j.Cache, toolchainRole, "the host's uv", []string{stamp(program)}, func() (fileSet, error) {
			files := newFileSet()
			uv, err := hostFile(program)
			files.add("/bin/uv", uv)
			return files, err
		})
	}
	// Users' own uv keeps up with new lock files and options, so this one is renewed each month.
	key := []string{"uv", fmt.Sprint(x.searched()), time.Now().UTC().Format("2006-01")}
	return j.image.part(ctx, j.Cache, toolchainRole, "uv", key, func() (fileSet, error) { return j.downloadUV(ctx, x) })
}

// hostUV returns the path of the host's uv, or "" if it has none that would work in a build's cell.
func (j *job) hostUV(ctx context.Context) (string, error) {
	program := hostProgram("uv")
	o, err := readHostObject(program) // a version manager's shim is a script, or has another name
	if real, _ := filepath.EvalSymlinks(program); err != nil || filepath.Base(real) != "uv" {
		return "", nil
	}
	isUnusual := func(library string) bool {
		return !slices.Contains(commonLibraries, library) && !strings.HasPrefix(library, "ld-linux")
	}
	if o.loader != "" && (j.given != nil || !strings.HasPrefix(o.loader, "/lib") || slices.ContainsFunc(o.needed, isUnusual)) {
		return "", nil
	}
	version, err := remember(ctx, j.Cache, "the version of "+program, []string{"uv", stamp(program)}, func() (string, error) {
		answer, err := runHost(ctx, os.Environ(), program, "--version")
		version, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(string(answer)), "uv "), " ")
		return version, err
	})
	if err != nil || !inRange(version, ">="+oldestUV) {
		return "", err
	}
	return program, nil
}

// downloadUV takes uv out of its wheel. Nothing of it runs on the host.
func (j *job) downloadUV(ctx context.Context, x *installer) (fileSet, error) {
	client, err := x.clientFor(j.logins)
	if err != nil {
		return nil, err
	}
	defer client.close()
	listed, err := x.listing(ctx, newProxy(j.Cache, client, nil), "uv")
	if err != nil && !errors.As(err, new(refusal)) {
		return nil, err
	}
	listed = slices.DeleteFunc(listed, func(f pypi.File) bool { return !f.IsWheel() || f.SHA256 == "" })
	recent, _ := pypi.ParseSpecifier(">=" + oldestUV)
	wheels := pypi.Release(listed, recent)
	if len(wheels) == 0 {
		return nil, pythonMismatch("install uv "+oldestUV+" or later",
			"it is installed with uv, which neither the host nor your index has")
	}
	// The one for musl is linked statically, and so runs on any base.
	wheel := wheels[max(0, slices.IndexFunc(wheels, func(f pypi.File) bool { return strings.Contains(f.Name, "musllinux") }))]

	j.progress("downloading uv %s", wheel.Version())
	dir, err := j.scratchDir()
	if err != nil {
		return nil, err
	}
	if _, err := fetchPackage(ctx, client, wheel.URL, listedChecksum(wheel), dir); err != nil {
		// Not wrapped: a wrong hash here says nothing about the target.
		return nil, fmt.Errorf("download %s: %v", wheel.Name, err)
	}
	archive, err := zip.OpenReader(filepath.Join(dir, archiveFile))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", wheel.Name, err)
	}
	j.scratch.hold(archive)
	for _, f := range archive.File {
		if isUV, _ := path.Match("uv-*.data/scripts/uv", f.Name); isUV && f.UncompressedSize64 <= maxArchive {
			files := newFileSet()
			open := func() (io.ReadCloser, error) { return f.Open() }
			files.add("/bin/uv", file{mode: modeProgram, size: int64(f.UncompressedSize64), open: open})
			return files, nil
		}
	}
	return nil, fmt.Errorf("%s does not hold uv; install uv on the host", wheel.Name)
}
