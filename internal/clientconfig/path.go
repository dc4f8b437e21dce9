package clientconfig

import (
	"path"
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

const (
	dirMark  = "{dir}"
	repoMark = "{repo}"
	dbMark   = "{db}"

	folderWords        = "dir dirs directory directories folder folders root roots workspace vault home cwd"
	databaseExtensions = ".db .db3 .sqlite .sqlite3"
)

var (
	pathStart = lazy.Regexp(`^(/|~([/\\]|$)|\.\.?([/\\]|$)|[A-Za-z]:([/\\]|$)|\\\\|\$\{workspaceFolder\}|\{(dir|repo|db)\})`)
	// pathItem matches one path of a list. A colon after a drive letter is no separator.
	pathItem      = lazy.Regexp(`(?:[A-Za-z]:[/\\])?[^,;:]+`)
	fileExtension = lazy.Regexp(`.\.[A-Za-z][A-Za-z0-9]{0,7}$`)
	fileName      = lazy.Regexp(`^[\w.][\w. +-]{0,99}$`)
)

// isPath reports whether s is written as a path on any host.
func isPath(s string) bool { return pathStart().MatchString(s) }

func isDatabaseFile(s string) bool {
	return endsIn(s, databaseExtensions) && !strings.ContainsAny(s, ":=@")
}

// paths replaces a path or a list of them.
func (c cleaner) paths(r role, list string) string {
	isRoute := r.ends("endpoint route prefix url uri") || r.has("http sse api base url endpoint") && r.ends("path")
	if isRoute && strings.HasPrefix(list, "/") && !startsIn(list, "/home/ /users/") {
		return c.text(list)
	}
	items := pathItem().FindAllString(list, -1)
	var cleaned []string
	for i, item := range items {
		if item = strings.TrimSpace(item); i == 0 || isPath(item) {
			item = c.path(r, item)
		} else {
			item = c.text(item)
		}
		if !slices.Contains(cleaned, item) && len(cleaned) < maxValues {
			cleaned = append(cleaned, item)
		}
	}
	if len(cleaned) == 1 {
		return cleaned[0]
	}
	return strings.Join(cleaned, list[len(items[0]):][:1])
}

func (c cleaner) path(r role, p string) string {
	if among(p, "/dev/null /dev/stdin /dev/stdout /dev/stderr {dir} {repo} {db}") {
		return p
	}
	if c.container && path.IsAbs(p) && !c.mounted(p) && !startsIn(p, "/users/") && !looksSecret(p) && !strings.ContainsAny(p, " =?") {
		return p
	}
	return c.sample(r, p)
}

func (c cleaner) sample(r role, p string) string {
	sample := samplePath(r, p)
	if sample != p {
		c.note("%s held a host path, which was replaced with %s.", c.where, strings.SplitAfter(sample, "}")[0])
	}
	return sample
}

// samplePath returns the placeholder for a host path, going by its spelling and
// its role alone. The path may be "".
func samplePath(r role, p string) string {
	name := baseName(p)
	isFolder := r.ends(folderWords) || endsIn(p, `/ \`)
	hasExtension := fileExtension().MatchString(name)
	switch {
	case endsIn(name, databaseExtensions) && !isFolder:
		return dbMark
	case endsIn(name, ".git") || r.has("repo repos repository repositories git") && !r.ends("file") && (!hasExtension || !r.has("config key")):
		return repoMark
	case isFolder:
		return dirMark
	case !hasExtension && r.has("sqlite db database"):
		return dbMark
	case !hasExtension && !r.ends("file") && name != ".env":
		return dirMark
	case !fileName().MatchString(name) || strings.Trim(name, ".") == "" || looksSecret(name):
		name = "file"
		if extension := path.Ext(baseName(p)); hasExtension {
			name += extension
		}
	}
	return dirMark + "/" + name
}
