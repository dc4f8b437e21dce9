// Package git is the source of git+URL targets. git itself runs only in a cell: on the host,
// this package reads git's files and relays its requests.
package git

import (
	"bytes"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"proofcell/internal/textfile"
)

const (
	maxIgnoreFile = 256 << 10
	maxIndex      = 64 << 20
)

// A Worktree is a folder, with the repository that it lies in, if any.
type Worktree struct {
	root *os.Root // the top of the repository, or else the folder
	dir  string   // the folder's name in root

	patterns map[string][]gitignore.Pattern // those that hold in a folder, by its name in root
}

// Open returns the worktree of an absolute folder, which the caller must close.
func Open(dir string) (*Worktree, error) {
	top := dir
	for candidate := dir; candidate != filepath.Dir(candidate); candidate = filepath.Dir(candidate) {
		if _, err := os.Lstat(filepath.Join(candidate, ".git")); err == nil {
			top = candidate
			break
		}
	}
	inTop, err := filepath.Rel(top, dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	return &Worktree{root, filepath.ToSlash(inTop), map[string][]gitignore.Pattern{}}, nil
}

// Close releases the folder.
func (w *Worktree) Close() error { return w.root.Close() }

// IgnoredBy returns the topmost entry on the way to a file that an ignore file matches, or ""
// if there is none. Both names are relative to the folder, whose own name does not count.
func (w *Worktree) IgnoredBy(name string) string {
	var entry string
	for part := range strings.SplitSeq(name, "/") {
		entry = path.Join(entry, part)
		inRoot := path.Join(w.dir, entry)
		if w.matches(inRoot, entry != name) {
			return entry
		}
	}
	return ""
}

func (w *Worktree) matches(name string, isDir bool) bool {
	return gitignore.NewMatcher(w.patternsIn(path.Dir(name))).Match(strings.Split(name, "/"), isDir)
}

// patternsIn returns the patterns that hold for the entries of dir, the weakest first.
func (w *Worktree) patternsIn(dir string) []gitignore.Pattern {
	if patterns, ok := w.patterns[dir]; ok {
		return patterns
	}
	var patterns []gitignore.Pattern
	if dir == "." {
		patterns = append(w.readPatterns(".git/info/exclude", nil), w.readPatterns(".gitignore", nil)...)
	} else {
		own := w.readPatterns(dir+"/.gitignore", strings.Split(dir, "/"))
		patterns = slices.Concat(w.patternsIn(path.Dir(dir)), own)
	}
	w.patterns[dir] = patterns
	return patterns
}

func (w *Worktree) readPatterns(name string, domain []string) []gitignore.Pattern {
	text, _ := textfile.Decode(w.read(name, maxIgnoreFile)) // what is no text has no patterns
	var patterns []gitignore.Pattern
	for line := range strings.SplitSeq(string(text), "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, domain))
		}
	}
	return patterns
}

// Tracks reports whether the repository's index has a file at or below one of names. A hidden
// file does not count, since a .gitkeep or the like is committed only to keep its folder.
func (w *Worktree) Tracks(names []string) bool {
	var files index.Index
	// The entries come before the extensions that the decoder may not know.
	_ = index.NewDecoder(bytes.NewReader(w.read(".git/index", maxIndex))).Decode(&files)
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[path.Join(w.dir, name)] = true
	}
	for _, e := range files.Entries {
		if strings.HasPrefix(path.Base(e.Name), ".") {
			continue
		}
		for name := e.Name; name != path.Dir(name); name = path.Dir(name) {
			if wanted[name] {
				return true
			}
		}
	}
	return false
}

// read returns the start of a regular file, or nil if there is none.
func (w *Worktree) read(name string, limit int64) []byte {
	if info, err := w.root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := w.root.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	content, _ := io.ReadAll(io.LimitReader(f, limit))
	return content
}
