// Package packagefile is the source of a target that is an archive on the host.
package packagefile

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/ref"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/registry"
)

// A packageFile is an archive on the host.
type packageFile struct {
	path, extension string
	format          plugin.Format
}

var formats = map[string]plugin.Format{
	".tgz":    plugin.Tarball,
	".tar.gz": plugin.Tarball,
	".whl":    plugin.Wheel,
	".mcpb":   plugin.MCPBundle,
	".dxt":    plugin.MCPBundle,
}

// NewSource returns the source of a local archive, which is known by its extension.
func NewSource(r ref.Ref) (plugin.Source, error) {
	name := filepath.Base(r.Path)
	extension := filepath.Ext(name)
	if strings.HasSuffix(name, ".tar.gz") {
		extension = ".tar.gz"
	}
	packed, ok := formats[extension]
	if !ok {
		return nil, r.NotATarget()
	}
	if info, err := os.Stat(r.Path); err != nil || !info.Mode().IsRegular() {
		return nil, fault.Input("there is no file %q", r.Path)
	}
	if packed == plugin.Wheel && (dist.File{Name: name}).Version() == "" {
		return nil, fault.Input("%q is not named as a wheel is: NAME-VERSION-PYTHON-ABI-PLATFORM.whl", name)
	}
	return packageFile{r.Path, extension, packed}, nil
}

func (f packageFile) Fetch(ctx context.Context, env plugin.Env) (*plugin.Code, error) {
	dir, err := env.Store.ScratchDir()
	if err != nil {
		return nil, err
	}
	in, err := os.Open(f.path)
	if err != nil {
		return nil, fault.Input("read the target: %w", err)
	}
	defer func() { _ = in.Close() }()
	// The copy that is hashed is the one that is unpacked.
	digest, err := registry.SaveArchive(dir, in, io.Discard)
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", f.path, err)
	}
	name := filepath.Base(f.path)
	c, err := env.StoredPackage(ctx, name, []string{"file", name, digest}, func(entry string) (registry.Origin, error) {
		if err := os.Rename(filepath.Join(dir, registry.ArchiveFile), filepath.Join(entry, registry.ArchiveFile)); err != nil {
			return registry.Origin{}, err
		}
		o := registry.Origin{Digest: digest, File: name, Pythons: dist.File{Name: name}.Pythons()}
		return o, env.StoreArchive(ctx, entry, f.format, name)
	})
	if err != nil {
		return nil, err
	}
	c.Format = f.format
	c.Folder = strings.TrimSuffix(name, f.extension)
	return c, nil
}
