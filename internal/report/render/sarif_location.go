package render

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/textfile"
)

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}

func locationAt(file string, line int) sarifLocation {
	var l sarifLocation
	// A colon in the first segment would read as a scheme.
	l.Physical.Artifact.URI = strings.ReplaceAll((&url.URL{Path: filepath.ToSlash(file)}).EscapedPath(), ":", "%3A")
	l.Physical.Region = sarifRegion{max(line, 1), 1, max(line, 1), 2}
	return l
}

// A repository is the folder in which results are placed.
type repository struct {
	dir    string // absolute, without links
	anchor string // relative to dir
}

func openRepository(set Set) (repository, error) {
	dir, err := filepath.Abs(set.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return repository{}, fmt.Errorf("find the folder for SARIF's locations: %w", err)
	}
	repo := repository{dir: dir}
	candidates := []string{set.Anchor, "README.md", "README.rst", "README"}
	entries, _ := os.ReadDir(dir) // they are only a last resort
	for _, entry := range entries {
		candidates = append(candidates, entry.Name())
	}
	if repo.anchor = repo.first(candidates...); repo.anchor == "" {
		repo.anchor = "README.md"
	}
	return repo, nil
}

// inside returns where a name leads, relative to the repository, or "" if that is nowhere or outside.
func (repo repository) inside(name string) string {
	if name == "" {
		return ""
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(repo.dir, name)
	}
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		return ""
	}
	if relative, err := filepath.Rel(repo.dir, resolved); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return ""
}

// first returns the first name that leads to a regular file in the repository.
func (repo repository) first(names ...string) string {
	for _, name := range names {
		if file := repo.inside(name); file != "" {
			if info, err := os.Lstat(filepath.Join(repo.dir, file)); err == nil && info.Mode().IsRegular() {
				return file
			}
		}
	}
	return ""
}

// own returns the file of a folder target that a report names, if it is a regular one behind no link.
func (repo repository) own(folder, name string) string {
	if folder == "" || !filepath.IsLocal(name) {
		return ""
	}
	file := folder
	var info os.FileInfo
	for part := range strings.SplitSeq(filepath.ToSlash(filepath.Clean(name)), "/") {
		file = filepath.Join(file, part)
		var err error
		if info, err = os.Lstat(filepath.Join(repo.dir, file)); err != nil || info.Mode()&os.ModeSymlink != 0 {
			return ""
		}
	}
	if !info.Mode().IsRegular() {
		return ""
	}
	return file
}

// locator returns a function that places a target's findings.
func (repo repository) locator(t report.Target) func(finding.Evidence) sarifLocation {
	folder, home := repo.inside(t.Ref), locationAt(repo.anchor, 1)
	if manifest := repo.own(folder, t.Manifest); manifest != "" {
		home = locationAt(manifest, 1)
	} else if config := repo.first(t.Config); config != "" {
		home = locationAt(config, entryLine(filepath.Join(repo.dir, config), t.Entry))
	} else if file := repo.first(t.Ref); file != "" {
		home = locationAt(file, 1)
	}
	return func(e finding.Evidence) sarifLocation {
		if file := repo.own(folder, e.File); file != "" {
			return locationAt(file, e.Line)
		}
		return home
	}
}

const maxConfig = 256 << 20

// entryLine finds a server in a client config, in JSON or TOML.
func entryLine(config, entry string) int {
	text, _ := textfile.Read(config, maxConfig) // if it cannot be read, the first line will do
	for _, form := range []string{strconv.Quote(entry) + ":", "." + entry + "]", strconv.Quote(entry)} {
		if before, _, found := bytes.Cut(text, []byte(form)); found {
			return 1 + bytes.Count(before, []byte("\n"))
		}
	}
	return 1
}
