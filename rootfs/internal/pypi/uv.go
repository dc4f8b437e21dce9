package pypi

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

	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/registry"
)

// oldestUV is the first that has every command and option that a build uses.
const oldestUV = "0.6.0"

// uvToolchain returns the part that holds uv: the host's, or else the newest in the user's index.
// If there is neither, the error is a [*MismatchError].
func uvToolchain(ctx context.Context, env plugin.Env, x *installer) (part.Part, error) {
	program, err := hostUV(ctx, env)
	if err != nil {
		return part.Part{}, err
	}
	if program != "" {
		return env.Store.Part(ctx, part.ToolchainRole, "the host's uv", []string{part.Stamp(program)}, func() (part.FileSet, error) {
			files := part.NewFileSet()
			uv, err := part.HostFile(program)
			files.Add("/bin/uv", uv)
			return files, err
		})
	}
	// Users' own uv keeps up with new lock files and options, so this one is renewed each month.
	key := []string{"uv", fmt.Sprint(x.searched()), time.Now().UTC().Format("2006-01")}
	return env.Store.Part(ctx, part.ToolchainRole, "uv", key, func() (part.FileSet, error) { return downloadUV(ctx, env, x) })
}

// hostUV returns the path of the host's uv, or "" if it has none that would work in a build's cell.
func hostUV(ctx context.Context, env plugin.Env) (string, error) {
	program := hostProgram("uv")
	o, err := hostbase.ReadHostObject(program) // a version manager's shim is a script, or has another name
	if real, _ := filepath.EvalSymlinks(program); err != nil || filepath.Base(real) != "uv" {
		return "", nil
	}
	isUnusual := func(library string) bool {
		return !slices.Contains(hostbase.CommonLibraries, library) && !strings.HasPrefix(library, "ld-linux")
	}
	if o.Loader != "" && (env.Cells.Given != nil || !strings.HasPrefix(o.Loader, "/lib") || slices.ContainsFunc(o.Needed, isUnusual)) {
		return "", nil
	}
	version, err := part.Remember(ctx, env.Store.Cache, "the version of "+program, []string{"uv", part.Stamp(program)}, func() (string, error) {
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
func downloadUV(ctx context.Context, env plugin.Env, x *installer) (part.FileSet, error) {
	client, err := x.NewClient(env.Logins)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	listed, err := x.listing(ctx, registry.NewProxy(env.Store.Cache, client, nil), "uv")
	if err != nil && !errors.As(err, new(registry.Refusal)) {
		return nil, err
	}
	listed = slices.DeleteFunc(listed, func(f dist.File) bool { return !f.IsWheel() || f.SHA256 == "" })
	recent, _ := dist.ParseSpecifier(">=" + oldestUV)
	wheels := dist.Release(listed, recent)
	if len(wheels) == 0 {
		return nil, pythonMismatch("install uv "+oldestUV+" or later",
			"it is installed with uv, which neither the host nor your index has")
	}
	// The one for musl is linked statically, and so runs on any base.
	wheel := wheels[max(0, slices.IndexFunc(wheels, func(f dist.File) bool { return strings.Contains(f.Name, "musllinux") }))]

	env.Log.Progress("downloading uv %s", wheel.Version())
	dir, err := env.Store.ScratchDir()
	if err != nil {
		return nil, err
	}
	if _, err := registry.FetchPackage(ctx, client, wheel.URL, listedChecksum(wheel), dir); err != nil {
		// Not wrapped: a wrong hash here says nothing about the target.
		return nil, fmt.Errorf("download %s: %v", wheel.Name, err)
	}
	archive, err := zip.OpenReader(filepath.Join(dir, registry.ArchiveFile))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", wheel.Name, err)
	}
	env.Store.Keep(archive)
	for _, f := range archive.File {
		if isUV, _ := path.Match("uv-*.data/scripts/uv", f.Name); isUV && f.UncompressedSize64 <= registry.MaxArchive {
			files := part.NewFileSet()
			open := func() (io.ReadCloser, error) { return f.Open() }
			files.Add("/bin/uv", part.File{Mode: part.ModeProgram, Size: int64(f.UncompressedSize64), Open: open})
			return files, nil
		}
	}
	return nil, fmt.Errorf("%s does not hold uv; install uv on the host", wheel.Name)
}
