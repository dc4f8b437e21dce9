package folder

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"proofcell/internal/inert"
	"proofcell/internal/lazy"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/loadable"
	"proofcell/rootfs/internal/part"
)

// leftOutCode is what a folder holds, and its image does not, that can be loaded as code.
type leftOutCode struct {
	// hashes are those of the files with a private name, or in a private folder. The folder's digest binds them.
	hashes map[string]string
	// bytecode are Python's compiled files, which it makes again whenever it runs.
	bytecode []string
	// installed are the folders of dependencies, which a cell installs anew.
	installed []string
}

// maxJudged is how much of a file is read to tell whether it is code.
const maxJudged = 1 << 20

// add takes an entry that is left out, with all that lies under it.
func (l *leftOutCode) add(ctx context.Context, tree fs.FS, top string, info fs.FileInfo) error {
	if !info.IsDir() {
		switch {
		case isInstalled(tree, top):
			l.installed = append(l.installed, top)
		case loadable.ByName(top) || mayBeCode(tree, top, info):
			l.bind(tree, top, info)
		}
		return nil
	}
	return fs.WalkDir(tree, top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // what the user cannot read, their server cannot load
		case isInstalled(tree, name):
			l.installed = append(l.installed, name)
			return skipIfFolder(entry)
		case entry.IsDir():
			if holdsNoServerCode(name) {
				return fs.SkipDir
			}
		case isBytecode(name):
			l.bytecode = append(l.bytecode, name)
		case isModuleFile(name):
			if info, err := entry.Info(); err == nil {
				l.bind(tree, name, info)
			}
		}
		return ctx.Err()
	})
}

func isModuleFile(name string) bool {
	return loadable.ByName(name) || path.Base(name) == "package.json"
}

func skipIfFolder(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// isInstalled reports whether an entry is a node_modules or a virtual environment.
// A folder with modules of its own is none, whatever else it holds: it can be imported.
func isInstalled(tree fs.FS, name string) bool {
	if strings.EqualFold(path.Base(name), "node_modules") {
		return true
	}
	if !part.IsFile(tree, name+"/pyvenv.cfg") {
		return false
	}
	entries, _ := fs.ReadDir(tree, name) // one that cannot be read has no modules
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isModuleFile(e.Name()) })
}

// holdsNoServerCode reports whether a folder has the history, or other checkouts, of the project.
func holdsNoServerCode(dir string) bool {
	parent := path.Base(path.Dir(dir))
	return slices.Contains([]string{".git", ".hg", ".svn"}, parent) || parent == ".claude" && path.Base(dir) == "worktrees"
}

// mayBeCode reports whether a private file could be loaded as code, whatever its name says.
func mayBeCode(tree fs.FS, name string, info fs.FileInfo) bool {
	// direnv's script is for the user's shell.
	if !info.Mode().IsRegular() || path.Ext(name) == ".json" || path.Base(name) == ".envrc" {
		return false
	}
	content, _ := part.ReadHead(tree, name, maxJudged) // what the user cannot read, their server cannot load
	return info.Size() > maxJudged && path.Ext(name) != ".tfstate" || loadable.ByContent(content)
}

// bind records the hash of a file or link.
func (l *leftOutCode) bind(tree fs.FS, name string, info fs.FileInfo) {
	hash := sha256.New()
	hash.Write([]byte(info.Mode().Type().String()))
	if link, err := fs.ReadLink(tree, name); err == nil {
		hash.Write([]byte(link))
	} else if info.Mode().IsRegular() {
		// A file that cannot be read counts as empty, and changes the digest once it can.
		if f, err := tree.Open(name); err == nil {
			_, _ = io.Copy(hash, io.LimitReader(f, part.AppLimits.Bytes))
			_ = f.Close()
		}
	}
	if l.hashes == nil {
		l.hashes = map[string]string{}
	}
	l.hashes[name] = fmt.Sprintf("%x", hash.Sum(nil))
}

// importedPath captures a relative path in a require or an import of JavaScript.
var importedPath = lazy.Regexp("\\b(?:require|import|from)\\s*\\(?\\s*['\"`](\\.\\.?/[^'\"`\\n]*)")

// checkUnused fails if a script among the files that went in imports code that did not.
func (l *leftOutCode) checkUnused(files fs.FS) error {
	if len(l.hashes) == 0 {
		return nil
	}
	byImport := map[string]string{}
	for name := range l.hashes {
		stem := strings.TrimSuffix(name, path.Ext(name))
		for _, spelling := range []string{name, stem, strings.TrimSuffix(stem, "/index")} {
			byImport[spelling] = name
		}
	}
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !hostbase.IsJavaScript(name) && !hostbase.IsTypeScript(name) {
			return err
		}
		script, err := part.ReadHead(files, name, part.MaxText)
		for _, m := range importedPath().FindAllSubmatch(script, -1) {
			if hidden, ok := byImport[path.Join(path.Dir(name), string(m[1]))]; ok {
				const problem = "%.100s loads %.100s, whose name keeps it out of the cell as private"
				return &part.MismatchError{
					Problem: inert.Line(fmt.Sprintf(problem, name, hidden)),
					Remedy:  "give that code an ordinary name and place, and its secrets to the server as variables",
				}
			}
		}
		return err
	})
}

// isOutput reports whether an entry of a folder is a report or the like that proofcell wrote,
// or the empty file that a shell has opened for the one to come.
func isOutput(tree fs.FS, name string, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() {
		return false
	}
	if info.Size() == 0 {
		stdout, err := os.Stdout.Stat()
		return err == nil && os.SameFile(info, stdout)
	}
	return loadable.IsOutput(tree, name, info)
}
