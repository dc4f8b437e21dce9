package scan

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"proofcell/internal/report"
	"proofcell/internal/scan/internal/osv"
)

const (
	maxOwnFiles = 50_000
	maxOwnNames = 8 << 20 // bytes of their paths
	maxRecord   = 8 << 20
)

// A file has its path in the tree, and its name relative to the target's root.
type file struct{ path, name string }

// ownFiles is the target's part of the tree.
type ownFiles struct {
	files    []file
	manifest file // zero if there is none
	self     *pkg // as its manifest describes it; nil if none does
	size     int
	gaps     *gaps
}

func isPackageFolder(dir string) bool {
	return slices.Contains([]string{npmFolder, "site-packages", "dist-packages", "__pypackages__"}, path.Base(dir))
}

func findOwn(ctx context.Context, t *tree, in Input, inv *inventory, g *gaps) *ownFiles {
	own := &ownFiles{gaps: g}
	manifests := map[string][]string{
		osv.NPM: {npmManifest}, osv.PyPI: {"requirements.txt", "pyproject.toml", "setup.py"}, osv.Go: {"go.mod"},
		"": {npmManifest, "requirements.txt", "pyproject.toml", "setup.py", "go.mod"},
	}[in.Ecosystem]
	if i := slices.IndexFunc(manifests, func(name string) bool { return t.isFile(path.Join(in.Own, name)) }); i >= 0 {
		own.manifest = file{path.Join(in.Own, manifests[i]), manifests[i]}
	}
	isProject, recorded := own.manifest.path != "", false
	if own.manifest.name == npmManifest {
		if i := slices.IndexFunc(inv.packages, func(p *pkg) bool { return p.Path == own.manifest.path }); i >= 0 {
			own.self = inv.packages[i]
		} else {
			own.self = inv.readNPM(own.manifest.path)
		}
	} else if own.self = inv.named(in); own.self != nil {
		root := in.Own
		if in.Ecosystem == osv.PyPI {
			root = path.Dir(path.Dir(own.self.Path))
			recorded = own.addRecord(ctx, t, path.Join(path.Dir(own.self.Path), "RECORD"), root)
		}
		if !isProject {
			own.manifest = file{own.self.Path, relative(root, own.self.Path)}
		}
	}
	// A project's folder is read even so, or a RECORD that it ships could hide its code.
	if isProject || !recorded {
		t.walk(ctx, in.Own, func(dir string) bool { return !isPackageFolder(dir) },
			func(name string, _ fs.DirEntry) { own.add(name, in.Own) }, own.cut)
	}
	// Where a project is also installed, both copies of a file have one name.
	slices.SortStableFunc(own.files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	own.files = slices.Compact(own.files)
	return own
}

// named returns the target among the installed packages: the one nearest the root, of several.
func (inv *inventory) named(in Input) *pkg {
	for _, p := range inv.packages {
		same := osv.CanonicalName(in.Ecosystem, p.Name) == osv.CanonicalName(in.Ecosystem, in.Name)
		if in.Ecosystem == osv.Go { // only a program's main module wants others, and Name may be a package in it
			same = len(p.wants) > 0 && (in.Name == "" || strings.HasPrefix(in.Name+"/", p.Name+"/"))
		}
		if p.Ecosystem == in.Ecosystem && same {
			return p
		}
	}
	return nil
}

func relative(root, name string) string { return strings.TrimPrefix(name, root+"/") }

func (own *ownFiles) cut(cause, name string) {
	own.gaps.add(cause, name, report.SecretLayer, report.BehaviourLayer)
}

func (own *ownFiles) add(name, root string) {
	if len(own.files) == maxOwnFiles || own.size > maxOwnNames {
		own.cut("too many files", name)
		return
	}
	own.size += len(name)
	own.files = append(own.files, file{name, relative(root, name)})
}

// addRecord adds the files that a RECORD lists, and reports whether there is one.
func (own *ownFiles) addRecord(ctx context.Context, t *tree, record, root string) bool {
	if !t.isFile(record) {
		return false
	}
	content, whole, err := t.head(record, maxRecord)
	rows := csv.NewReader(bytes.NewReader(content))
	rows.FieldsPerRecord = -1
	for n := 0; err == nil && ctx.Err() == nil; n++ {
		var row []string
		if row, err = rows.Read(); err == nil {
			if name := path.Join(root, row[0]); n > 2*maxOwnFiles {
				break
			} else if t.isFile(name) {
				own.add(name, root)
			}
		}
	}
	if !whole || !errors.Is(err, io.EOF) || len(own.files) == 0 {
		own.cut("the list of the target's files is malformed or too long", record)
	}
	return true
}
