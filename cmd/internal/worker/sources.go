package worker

import (
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/ref"
)

// Sources are where the operator lets targets come from, beside the host's own
// package registries. The zero value allows only those.
type Sources struct {
	Paths []string // folders, with all that is below them
	Hosts []string // git servers and image registries, as NAME or NAME:PORT
}

// Check returns an input fault for a target from anywhere else. The fault does not tell whether a path exists.
func (s Sources) Check(target string) error {
	if target == "" {
		return nil // an entry that cannot be audited has none
	}
	source, err := ref.Parse(target)
	switch {
	case err != nil:
		return err
	case source.Host != "" && !slices.ContainsFunc(s.Hosts, func(host string) bool { return sameHost(host, source.Host) }):
		return fault.Input("the target comes from %.100q, which is not allowed: allow it with --allow-source", source.Host)
	case source.Path != "" && !slices.ContainsFunc(s.Paths, func(dir string) bool { return holds(dir, source.Path) }):
		return fault.Input("the local path %.200q is not allowed: allow its folder with --allow-path", source.Path)
	}
	return nil
}

// sameHost knows the two names of the registry that an image comes from by default.
func sameHost(allowed, host string) bool {
	return strings.EqualFold(allowed, host) || strings.EqualFold(allowed, "docker.io") && host == "index.docker.io"
}

func holds(dir, path string) bool {
	dir, err := filepath.Abs(dir)
	if err != nil || !filepath.IsAbs(path) || slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		return false
	}
	inside, err := filepath.Rel(resolved(dir), resolved(filepath.Clean(path)))
	return err == nil && filepath.IsLocal(inside)
}

// resolved follows the links in as much of an absolute path as exists.
func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}
