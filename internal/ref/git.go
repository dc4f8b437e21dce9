package ref

import (
	"io/fs"
	"net/url"
	"path"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/secret"
)

// Git is the kind of git+URL[#REF[:SUBDIR]].
const Git Kind = "git+"

func parseGit(text string) (Ref, error) {
	address, fragment, _ := strings.Cut(text, "#")
	revision, subdir, _ := strings.Cut(fragment, ":")
	r := Ref{Pin: revision, Subdir: path.Clean(subdir)}
	u, err := url.Parse(address)
	switch {
	case err != nil || !isRepositoryURL(u):
		return r, fault.Input("%q is not a repository's https, http or file URL", secret.Address(address))
	case u.Scheme == "file" && (u.Host != "" && u.Host != "localhost" || u.Path == ""):
		return r, fault.Input("%q is not an absolute path; write git+file:///PATH", secret.WithoutLogin(address))
	case !isRevision(revision):
		return r, fault.Input("%q is not a branch, tag or commit", revision)
	case !fs.ValidPath(r.Subdir):
		return r, fault.Input("%q is not a folder within the repository", r.Subdir)
	}
	r.URL = u
	r.Login = u.User != nil
	if u.Scheme == "file" {
		r.Path = u.Path
	} else {
		r.Host = strings.ToLower(u.Host)
	}
	r.Server = string(Git) + u.Scheme + "://" + r.Host + strings.TrimSuffix(path.Clean("/"+u.Path), ".git")
	if r.Subdir != "." {
		r.Server += "#:" + r.Subdir
	}
	return r, nil
}

func isRepositoryURL(u *url.URL) bool {
	isWeb := u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
	return u.RawQuery == "" && (isWeb || u.Scheme == "file")
}

// isRevision refuses what git would read as an option, a pattern or an expression.
func isRevision(text string) bool {
	isSpecial := func(c rune) bool { return c <= ' ' || strings.ContainsRune(`~^?*[\`, c) }
	return !strings.ContainsFunc(text, isSpecial) && !strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "+")
}
