package scan

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"github.com/package-url/packageurl-go"

	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/internal/scan/internal/osv"
)

const (
	maxPackages      = 20_000
	maxName          = 256
	maxInventorySize = 16 << 20 // bytes kept about packages
	maxInventoryRead = 2 << 30  // bytes of manifests and programs
)

// A pkg is one installed copy of a component.
type pkg struct {
	Component
	wants []string // names
}

func newPackage(ecosystem, name, version, manifest string) *pkg {
	// The clones let go of the manifest that the text is a part of.
	name, version = strings.Clone(inert.Clip(name, maxName)), strings.Clone(inert.Clip(version, maxName))
	return &pkg{Component: Component{Ecosystem: ecosystem, Name: name, Version: version, PURL: PackageURL(ecosystem, name, version), Path: manifest}}
}

// PackageURL returns the name that a package has in an SBOM.
func PackageURL(ecosystem, name, version string) string {
	kind, namespace := packageurl.TypeGeneric, ""
	switch ecosystem {
	case osv.PyPI:
		kind, name = packageurl.TypePyPi, osv.CanonicalName(ecosystem, name)
	case osv.NPM:
		kind = packageurl.TypeNPM
		namespace, name = path.Split(name)
	case osv.Go:
		kind = packageurl.TypeGolang
		namespace, name = path.Split(name)
	}
	return packageurl.NewPackageURL(kind, strings.TrimSuffix(namespace, "/"), name, version, nil, "").ToString()
}

// An inventory is every package that is installed, the target too.
type inventory struct {
	tree       *tree
	gaps       *gaps
	packages   []*pkg
	size, read int64
}

func takeInventory(ctx context.Context, t *tree, g *gaps) *inventory {
	inv := &inventory{tree: t, gaps: g}
	t.walk(ctx, ".", func(string) bool { return true }, func(name string, entry fs.DirEntry) {
		var read func(string) *pkg
		switch {
		case isInstalledNPM(name):
			read = inv.readNPM
		case isInstalledPyPI(name):
			read = inv.readPyPI
		case !mayBeGoProgram(entry):
			return
		}
		if inv.read > maxInventoryRead {
			inv.cut("too much to read", name)
		} else if read != nil {
			inv.add(read(name))
		} else {
			inv.readGo(ctx, name)
		}
	}, inv.cut)
	return inv
}

func (inv *inventory) cut(cause, name string) { inv.gaps.add(cause, name, report.DependencyLayer) }

func (inv *inventory) add(p *pkg) {
	if p == nil {
		return
	}
	const perName = 32
	size := int64(len(p.Name) + len(p.Version) + len(p.PURL) + len(p.License) + len(p.Path))
	for _, name := range p.wants {
		size += int64(len(name) + perName)
	}
	if len(inv.packages) == maxPackages || inv.size+size > maxInventorySize {
		inv.cut("too many packages", p.Path)
		return
	}
	inv.size += size
	inv.packages = append(inv.packages, p)
}

// manifest returns the start of a regular file, and whether that is all of it.
func (inv *inventory) manifest(name string) (content []byte, whole bool) {
	content, whole, err := inv.tree.head(name, maxManifest)
	if inv.read += int64(len(content)); err != nil {
		inv.cut(unreadable, name)
	}
	return content, whole
}
