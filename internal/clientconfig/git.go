package clientconfig

import (
	"errors"
	"io/fs"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/words"
)

var (
	gitAddress = lazy.Regexp(`^(?:git\+)?(https?|ssh|git)://([^/?#]*@)?([A-Za-z0-9][A-Za-z0-9.-]*)(:\d+)?[/:](\w[\w.~/-]*)(\?.*)?$`)
	gitName    = lazy.Regexp(`^(\w[\w.+/-]*)?$`)
	gitCommit  = lazy.Regexp(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
)

func isGit(address string) bool {
	return words.StartsIn(address, "git+ git://") ||
		words.StartsIn(address, "https://") && (words.EndsIn(address, ".git") || words.StartsIn(address, "https://github.com/") && !isArchive(address))
}

func (m *mapping) gitTarget(address, ref, subdir string) error {
	parts := gitAddress().FindStringSubmatch(address)
	if parts == nil {
		return errors.New("its repository has no usable HTTPS or SSH address")
	}
	subdir = strings.Trim(subdir, "/")
	if !gitName().MatchString(ref) || !gitName().MatchString(subdir) || subdir != "" && !fs.ValidPath(subdir) {
		return errors.New("its repository's revision or subfolder is not a plain name")
	}
	scheme, user, host, port, repository, query := parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]
	if !words.StartsIn(scheme, "http") {
		scheme, port = "https", ""
		m.note("The repository is fetched over HTTPS.")
	}
	if user != "" && user != "git@" || query != "" {
		m.note("The credentials in the repository's address were dropped.")
	}
	m.out.Target = "git+" + scheme + "://" + host + port + "/" + repository
	if subdir != "" {
		m.out.Target += "#" + ref + ":" + subdir
	} else if ref != "" {
		m.out.Target += "#" + ref
	}
	m.out.Unpinned = !gitCommit().MatchString(ref)
	return nil
}
