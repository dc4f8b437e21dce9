package hostbase

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"proofcell/rootfs/internal/part"
)

// A Relocation moves an installation from its prefix on the host to a neutral
// one in the cell. The zero value moves nothing.
type Relocation struct{ from, to string }

func relocate(from, to string) Relocation {
	if from == "/usr/local" || strings.Count(from, "/") < 2 {
		return Relocation{} // it says nothing of the host, and is too common a text to replace
	}
	return Relocation{from, to}
}

// rewrites reports whether the new prefix fits in the place of the old.
func (r Relocation) rewrites() bool { return r.from != "" && len(r.to) <= len(r.from) }

// rewrite returns f with the old prefix, which often holds the user's name,
// replaced by the new one. Slashes pad it, so that binaries keep their offsets.
func (r Relocation) rewrite(f part.File) part.File {
	if !r.rewrites() {
		return f
	}
	from := []byte(r.from)
	to := r.to + strings.Repeat("/", len(r.from)-len(r.to))
	// A linker may store another string, such as a version, as the end of this one.
	last := path.Base(r.from)
	blanked := strings.Repeat("/", len(r.from)-len(last)) + last
	return f.Edited(func(content []byte) []byte {
		for rest := content; ; {
			i := bytes.Index(rest, from)
			if i < 0 {
				return content
			}
			if bytes.HasPrefix(rest[i+len(from):], []byte{0}) {
				copy(rest[i:], blanked)
			} else {
				copy(rest[i:], to)
			}
			rest = rest[i+len(from):]
		}
	})
}

// seenAt returns where a moved program looks for a host path that is compiled into
// it. It returns false if the base cannot or should not have that path.
func (r Relocation) seenAt(host string) (string, bool) {
	if rest, ok := strings.CutPrefix(host+"/", r.from+"/"); ok && r.rewrites() {
		return strings.TrimSuffix(r.to+"/"+rest, "/"), true
	}
	top, _, _ := strings.Cut(strings.TrimPrefix(host, "/"), "/")
	return cellPath(host), slices.Contains([]string{"usr", "bin", "sbin", "lib", "lib64", "opt", "nix", "gnu"}, top)
}

// mergedFolders are the base's links to /usr/bin and /usr/lib.
var mergedFolders = map[string]string{
	"/bin": "/usr/bin", "/sbin": "/usr/bin", "/usr/sbin": "/usr/bin",
	"/lib": "/usr/lib", "/lib64": "/usr/lib", "/usr/lib64": "/usr/lib",
}

// cellPath returns name as it is past the links of mergedFolders.
func cellPath(name string) string {
	for link, dir := range mergedFolders {
		if name == link || strings.HasPrefix(name, link+"/") {
			return dir + name[len(link):]
		}
	}
	return name
}
