package rootfs

import (
	"net/url"
	"path"
	"strings"

	"proofcell/internal/secret"
	"proofcell/rootfs/internal/oci"
	"proofcell/rootfs/internal/pypi"
)

// A Place says what reading a target would touch. Path and Host are both empty
// for a package, which comes from the user's own registries.
type Place struct {
	// Name is the reference less its version, written one way. Unlike the name that
	// a target gives itself, no other target can claim it.
	Name  string
	Path  string // the file or folder on the host
	Host  string // the git server or image registry, with any port
	Login bool   // whether the reference holds a user or a password
}

// PlaceOf reads a reference as [ParseTarget] does, but does not ask that a local
// target exists. Its errors are input faults.
func PlaceOf(ref string) (Place, error) {
	kind := ref[:strings.IndexAny(ref, ":+")+1]
	rest := ref[len(kind):]
	if kind != "npm:" && kind != "pypi:" && kind != "git+" && kind != "oci:" {
		return Place{Name: ref, Path: ref, Login: secret.WithoutLogin(ref) != ref}, nil
	}
	if _, err := ParseTarget(ref); err != nil {
		return Place{}, err
	}
	switch kind {
	case "npm:":
		if at := strings.LastIndex(rest, "@"); at > 0 {
			rest = rest[:at]
		}
		return Place{Name: kind + rest}, nil
	case "pypi:":
		return Place{Name: kind + pypi.Normalize(rest[:strings.IndexAny(rest+"@", "[@<>=!~")])}, nil
	case "git+":
		return placeOfRepository(rest)
	}
	image, err := oci.Parse(rest)
	name, _ := image.Name()
	if image.Local() {
		return Place{Name: kind + name, Path: name}, err
	}
	host, _, _ := strings.Cut(name, "/")
	return Place{Name: kind + name, Host: strings.ToLower(host)}, err
}

func placeOfRepository(ref string) (Place, error) {
	address, fragment, _ := strings.Cut(ref, "#")
	u, err := url.Parse(address)
	if err != nil {
		return Place{}, err
	}
	p := Place{Host: strings.ToLower(u.Host), Login: u.User != nil}
	if u.Scheme == "file" {
		p.Host, p.Path = "", u.Path
	}
	p.Name = "git+" + u.Scheme + "://" + p.Host + strings.TrimSuffix(path.Clean("/"+u.Path), ".git")
	if _, subdir, _ := strings.Cut(fragment, ":"); path.Clean(subdir) != "." {
		p.Name += "#:" + path.Clean(subdir)
	}
	return p, nil
}
