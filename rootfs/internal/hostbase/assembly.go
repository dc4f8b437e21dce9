package hostbase

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/rootfs/internal/part"
)

// libraryDir holds the base's libraries. Every loader searches it, or a link to
// it, so a cell needs no ld.so.cache.
const libraryDir = "/usr/lib"

var errMissingLibrary = errors.New("the host lacks a library")

// An Assembly gathers the host's own files into a part, each program with the
// libraries that it loads.
type Assembly struct {
	Files    part.FileSet
	system   []searchDir
	programs []placed
}

// A searchDir is a folder of libraries on the host, and where the cell has them.
type searchDir struct {
	host, cell string
	moved      Relocation
}

type placed struct {
	info fs.FileInfo
	cell string
}

// NewAssembly returns an assembly that adds to files.
func NewAssembly(files part.FileSet) *Assembly {
	a := &Assembly{Files: files}
	for _, dir := range append(configuredFolders("/etc/ld.so.conf", 4), standardFolders()...) {
		a.system = append(a.system, searchDir{host: dir, cell: libraryDir})
	}
	return a
}

// addFile copies a host file to cell, with the libraries that it needs.
func (a *Assembly) addFile(host, cell string, moved Relocation) error {
	return a.add(host, cell, moved, nil)
}

// add is addFile with the search path of whatever loads the file.
func (a *Assembly) add(host, cell string, moved Relocation, inherited []searchDir) error {
	f, err := part.HostFile(host)
	if err != nil {
		return err
	}
	if strings.HasSuffix(filepath.Dir(host), "__pycache__") {
		var loadable bool
		f, loadable = bytecode(host, f)
		if !loadable {
			return nil
		}
	}
	a.Files.Add(cell, moved.rewrite(f))
	if f.Mode != part.ModeProgram && !IsLibraryName(filepath.Base(host)) {
		return nil
	}
	if head, err := ReadHostHead(host); err != nil || !bytes.HasPrefix(head, []byte(part.ELFMagic)) {
		return err
	}
	if a.linkToCopy(host, cell) {
		return nil
	}
	o, err := ReadHostObject(host)
	if err != nil {
		return fmt.Errorf("copy %s: %w", host, err)
	}
	if loader, _ := moved.seenAt(o.Loader); o.Loader != "" && !a.Files.Has(loader) {
		if err := a.addFile(o.Loader, loader, Relocation{}); err != nil {
			return err
		}
	}
	search := append(searchPath(o, host, cell, moved), inherited...)
	for _, name := range o.Needed {
		if err := a.addLibrary(name, search); err != nil {
			return fmt.Errorf("copy %s: %w", host, err)
		}
	}
	return nil
}

// linkToCopy makes cell a link if its folder has the same program already. That is so
// for a program such as busybox, which acts by the name that it is called with.
func (a *Assembly) linkToCopy(host, cell string) bool {
	info, err := os.Stat(host)
	if err != nil {
		return false
	}
	for _, p := range a.programs {
		if p.cell != cell && path.Dir(p.cell) == path.Dir(cell) && os.SameFile(p.info, info) {
			a.Files.AddLink(cell, path.Base(p.cell))
			return true
		}
	}
	a.programs = append(a.programs, placed{info, cell})
	return false
}

// searchPath returns the folders of an object's own libraries.
func searchPath(o Object, host, cell string, moved Relocation) []searchDir {
	if real, err := filepath.EvalSymlinks(host); err == nil {
		host = real
	}
	var dirs []searchDir
	for _, dir := range o.search {
		if rest, ok := strings.CutPrefix(strings.Replace(dir, "${ORIGIN}", "$ORIGIN", 1), "$ORIGIN"); ok {
			inCell := cellPath(path.Clean(path.Dir(cell) + rest))
			dirs = append(dirs, searchDir{filepath.Clean(filepath.Dir(host) + rest), inCell, moved})
		} else if path.IsAbs(dir) {
			inCell, ok := moved.seenAt(path.Clean(dir))
			if !ok || slices.Contains(standardFolders(), path.Clean(dir)) {
				inCell = libraryDir
			}
			dirs = append(dirs, searchDir{dir, inCell, moved})
		}
	}
	return dirs
}

func (a *Assembly) addLibrary(name string, search []searchDir) error {
	dirs := slices.Concat(search, a.system)
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if filepath.IsAbs(dir) {
			dirs = append(dirs, searchDir{host: dir, cell: libraryDir})
		}
	}
	for i, dir := range dirs {
		host := filepath.Join(dir.host, name)
		cell := path.Join(dir.cell, name)
		if _, err := os.Stat(host); err != nil {
			continue
		}
		if a.Files.Has(cell) {
			return nil
		}
		if _, err := ReadHostObject(host); err != nil {
			continue // as the loader passes over one for another processor
		}
		if i >= len(search) {
			search = nil // a system library's own needs are the system's too
		}
		return a.add(host, cell, dir.moved, search)
	}
	return fmt.Errorf("%w, %s", errMissingLibrary, name)
}

// AddTree copies a host folder to cell, but for the names that match skip. A link
// to something else in the folder stays one, and others are followed.
func (a *Assembly) AddTree(host, cell string, moved Relocation, skip []string) error {
	return a.addSubtree(host, cell, moved, skip, nil)
}

func (a *Assembly) addSubtree(host, cell string, moved Relocation, skip, within []string) error {
	host, err := filepath.EvalSymlinks(host)
	if err != nil || slices.Contains(within, host) {
		return err
	}
	return fs.WalkDir(os.DirFS(host), ".", func(name string, entry fs.DirEntry, err error) error {
		from := filepath.Join(host, name)
		to := path.Join(cell, name)
		switch skipped := part.MatchesAny(skip, name); {
		case err != nil:
			return fmt.Errorf("copy %s: %w", host, err)
		case skipped && entry.IsDir():
			return fs.SkipDir
		case skipped:
			return nil
		case entry.IsDir():
			a.Files.Add(to, part.File{Mode: part.ModeFolder})
			return nil
		}
		info, err := os.Stat(from)
		if err != nil {
			return nil // a link to nothing
		}
		link, err := os.Readlink(from)
		if err == nil && !path.IsAbs(link) && filepath.IsLocal(path.Join(path.Dir(name), link)) {
			a.Files.AddLink(to, link)
			return nil
		}
		if info.IsDir() {
			return a.addSubtree(from, to, moved, nil, append(within, host))
		}
		// A module that cannot load on the host fails in the cell only if it is used.
		if err := a.addFile(from, to, moved); !errors.Is(err, errMissingLibrary) {
			return err
		}
		return nil
	})
}
