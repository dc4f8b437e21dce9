// Package admit holds the rules for targets that strangers submit.
//
// A stranger may name a registry's package, or a repository or an image on a
// host that the operator lists. Nothing that is admitted names a file, a login,
// or another host, port or scheme.
//
// The audit reads a target as a local file if there is one of that name. An
// admitted target cannot lead out of the working folder, and [Rules.Check]
// refuses one that names something in it. So check again in the process that
// audits, or give that process an empty working folder.
package admit

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"proofcell/internal/fault"
	"proofcell/internal/ref"
)

// MaxLength bounds a target, in bytes.
const MaxLength = 512

// Rules say where a target may come from. The zero value admits only npm and PyPI packages.
type Rules struct {
	// GitHosts and OCIHosts are HOST or HOST:PORT, in any case. An entry
	// covers neither subdomains nor other ports.
	GitHosts, OCIHosts []string
}

// Validate returns an input fault if an entry is not HOST or HOST:PORT. Such an entry admits nothing.
func (r Rules) Validate() error {
	for _, host := range slices.Concat(r.GitHosts, r.OCIHosts) {
		if !isHost(host) {
			return fault.Input("%q is not a host: write HOST or HOST:PORT, with no scheme, path or wildcard", host)
		}
	}
	return nil
}

// Check returns nil if a stranger may have the target audited, and otherwise an
// input fault that says why not and what is allowed. It dials nothing, and its
// errors never repeat a login.
func (r Rules) Check(target string) error {
	if err := r.check(target); err != nil {
		return fault.Input("the target is refused: %w. Allowed: %s", err, r.allowed())
	}
	return nil
}

func (r Rules) check(target string) (err error) {
	switch {
	case target == "":
		return errors.New("it is empty")
	case len(target) > MaxLength:
		return fmt.Errorf("it is longer than %d bytes", MaxLength)
	case strings.ContainsFunc(target, func(c rune) bool { return c < ' ' || c > '~' }):
		return errors.New("it is not one line of printable ASCII")
	case target != strings.TrimSpace(target):
		return errors.New("it starts or ends with a space")
	}
	// The text is checked before it is parsed, since parsing an image's reference looks at this host's files.
	kind := ref.KindOf(target)
	rest := target[len(kind):]
	switch {
	case kind.IsPackage():
		err = checkPackage(rest)
	case kind == ref.Git && strings.HasPrefix(rest, "https:"):
		err = r.checkRepository(rest)
	case kind == ref.OCI:
		err = r.checkImage(rest)
	default:
		err = errors.New("it is of another kind")
	}
	if err != nil {
		return err
	}
	if exists(target) { // the command line would read it as a client's config
		return errLocal
	}
	_, err = ref.Parse(target)
	return err
}

var errLocal = errors.New("it is also the name of a local file")

// checkPackage refuses what a package client would take for an alias, a URL, a repository or a file.
func checkPackage(spec string) error {
	_, version, _ := strings.Cut(strings.TrimPrefix(spec, "@"), "@")
	isArchive := func(ending string) bool { return strings.HasSuffix(strings.ToLower(version), ending) }
	namesFile := strings.ContainsAny(version, "/@") || slices.ContainsFunc([]string{".tgz", ".tar", ".tar.gz"}, isArchive)
	if namesFile || !madeOf(spec, "@/._-+~^<>=!|*,[] ") {
		return errors.New("a package takes only a name and a version, tag or range")
	}
	return nil
}

// checkRepository takes what follows "git+".
func (r Rules) checkRepository(rest string) error {
	address, revision, _ := strings.Cut(rest, "#")
	address, isURL := strings.CutPrefix(address, "https://")
	host, path, _ := strings.Cut(address, "/")
	switch {
	case strings.Contains(host, "@"):
		return errors.New("it holds a login")
	case !isURL || !listed(r.GitHosts, host, strings.ToLower):
		return errors.New("its host is not listed")
	case !madeOf(path, "/._-+~") || !descends(strings.TrimSuffix(path, "/")):
		return errors.New("its path is not the plain name of a repository")
	case !madeOf(revision, "/._-+@:") || slices.Contains(strings.Split(revision, "/"), ".."):
		return errors.New("what follows # is not a plain REF[:SUBDIR]")
	}
	return nil
}

// checkImage wants the host spelled out, even Docker Hub's: without one, a
// reference such as etc/passwd reads as well as a path, on a worker that Check does not see.
func (r Rules) checkImage(text string) error {
	host, path, _ := strings.Cut(text, "/")
	if strings.Contains(host, "@") && path != "" {
		return errors.New("it holds a login")
	}
	image, err := name.ParseReference(text, name.WithDefaultRegistry(""))
	switch {
	case err != nil || image.Context().RegistryStr() == "" || !descends(text):
		return errors.New("it is not an image's reference that starts with its registry's host")
	case !listed(r.OCIHosts, host, registryName):
		return errors.New("its host is not listed")
	}
	// An image is looked for as PATH[:TAG] first.
	for end := len(text); end > 0; end = strings.LastIndex(text[:end], ":") {
		if exists(text[:end]) {
			return errLocal
		}
	}
	return nil
}

// registryName gives Docker Hub's two names as one.
func registryName(host string) string {
	host = strings.ToLower(host)
	if host == "docker.io" {
		return name.DefaultRegistry
	}
	return host
}

func listed(hosts []string, host string, canonical func(string) string) bool {
	matches := func(entry string) bool { return isHost(entry) && canonical(entry) == canonical(host) }
	return isHost(host) && slices.ContainsFunc(hosts, matches)
}

func isHost(text string) bool {
	u, err := url.Parse("//" + text)
	return err == nil && u.Host == text && strings.Trim(u.Hostname(), ".") != "" && madeOf(text, ".-_:[]")
}

// madeOf reports whether s has only ASCII letters, digits and the given signs.
func madeOf(s, signs string) bool {
	return !strings.ContainsFunc(s, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune(signs, c)
	})
}

// descends reports whether each element of a path is a name.
func descends(path string) bool {
	isNoName := func(element string) bool { return element == "" || element == "." || element == ".." }
	return !slices.ContainsFunc(strings.Split(path, "/"), isNoName)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (r Rules) allowed() string {
	forms := []string{"npm:NAME[@VERSION]", "pypi:NAME[@VERSION]"}
	if len(r.GitHosts) > 0 {
		forms = append(forms, "git+https://HOST/PATH[#REF[:SUBDIR]] on "+strings.Join(r.GitHosts, " or "))
	}
	if len(r.OCIHosts) > 0 {
		forms = append(forms, "oci:HOST/NAME[:TAG][@DIGEST] on "+strings.Join(r.OCIHosts, " or "))
	}
	return strings.Join(forms, ", ")
}
