package installer

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"proofcell/internal/cache"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/registry"
)

// oldestUV is the first that has every command and option that a build uses.
const oldestUV = "0.6.0"

// uvToolchain returns the part that holds uv: the host's, or else the newest in the user's index.
// If there is neither, the error is a mismatch.
func uvToolchain(ctx context.Context, env plugin.Env, x Installer) (*part.Part, error) {
	program, err := hostUV(ctx, env.Store.Cache, env.Cells.Given != nil)
	if err != nil {
		return nil, err
	}
	label := "the host's uv"
	key := []string{part.Stamp(program)}
	find := func() (part.File, error) { return part.HostFile(program) }
	if program == "" {
		// Users' own uv keeps up with new lock files and options, so this one is renewed each month.
		label = "uv"
		key = []string{"uv", fmt.Sprint(x.searched()), time.Now().UTC().Format("2006-01")}
		find = func() (part.File, error) { return downloadUV(ctx, env, x) }
	}
	toolchain, err := env.Store.Part(ctx, part.ToolchainRole, label, key, func() (part.FileSet, error) {
		uv, err := find()
		files := part.NewFileSet()
		files.Add("/bin/uv", uv)
		return files, err
	})
	if err != nil {
		return nil, err
	}
	return &toolchain, nil
}

// hostUV returns the path of the host's uv, or "" if it has none that would work in a build's cell.
func hostUV(ctx context.Context, store *cache.Store, mustBeStatic bool) (string, error) {
	program := hostProgram("uv")
	resolved, _ := filepath.EvalSymlinks(program)
	object, err := hostbase.ReadHostObject(program)
	if err != nil || filepath.Base(resolved) != "uv" { // a version manager's shim is a script, or has another name
		return "", nil
	}
	needsMore := slices.ContainsFunc(object.Needed, func(library string) bool {
		return !slices.Contains(hostbase.CommonLibraries, library) && !strings.HasPrefix(library, "ld-linux")
	})
	if object.Loader != "" && (mustBeStatic || needsMore || !strings.HasPrefix(object.Loader, "/lib")) {
		return "", nil
	}
	key := []string{"uv", part.Stamp(program)}
	version, err := part.Remember(ctx, store, "the version of "+program, key, func() (string, error) {
		answer, err := hostbase.RunHost(ctx, os.Environ(), program, "--version")
		version, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(string(answer)), "uv "), " ")
		return version, err
	})
	if err != nil || !hostbase.InRange(version, ">="+oldestUV) {
		return "", err
	}
	return program, nil
}

// downloadUV takes uv out of its wheel. Nothing of it runs on the host.
func downloadUV(ctx context.Context, env plugin.Env, x Installer) (part.File, error) {
	listed, err := x.search(ctx, "uv")
	if err != nil && !errors.As(err, new(registry.Refusal)) {
		return part.File{}, err
	}
	listed = slices.DeleteFunc(listed, func(f dist.File) bool { return !f.IsWheel() || f.SHA256 == "" })
	recent, _ := dist.ParseSpecifier(">=" + oldestUV)
	wheels := dist.Release(listed, recent)
	if len(wheels) == 0 {
		return part.File{}, Mismatch("install uv "+oldestUV+" or later",
			"it is installed with uv, which neither the host nor your index has")
	}
	// The one for musl is linked statically, and so runs on any base.
	static := slices.IndexFunc(wheels, func(f dist.File) bool { return strings.Contains(f.Name, "musllinux") })
	wheel := wheels[max(0, static)]

	env.Log.Progress("downloading uv %s", wheel.Version())
	dir, err := env.Store.ScratchDir()
	if err != nil {
		return part.File{}, err
	}
	if _, err := registry.FetchPackage(ctx, x.user.client, wheel.URL, Checksum(wheel), dir); err != nil {
		// Not wrapped: a wrong hash here says nothing about the target.
		return part.File{}, fmt.Errorf("download %s: %v", wheel.Name, err)
	}
	archive, err := zip.OpenReader(filepath.Join(dir, registry.ArchiveFile))
	if err != nil {
		return part.File{}, fmt.Errorf("read %s: %w", wheel.Name, err)
	}
	env.Store.Keep(archive)
	for _, f := range archive.File {
		isUV, _ := path.Match("uv-*.data/scripts/uv", f.Name)
		if isUV && f.UncompressedSize64 <= registry.MaxArchive {
			return part.File{Mode: part.ModeProgram, Size: int64(f.UncompressedSize64), Open: f.Open}, nil
		}
	}
	return part.File{}, fmt.Errorf("%s does not hold uv; install uv on the host", wheel.Name)
}
