package git

import (
	"bytes"
	"errors"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"proofcell/internal/lazy"
)

// A Submodule is what a .gitmodules says about one.
type Submodule struct {
	URL string
	// Skipped says that git itself does not check it out.
	Skipped bool
}

// ParseSubmodules returns the submodules of a .gitmodules, by their paths.
func ParseSubmodules(text []byte) (map[string]Submodule, error) {
	var settings config.Config
	if err := config.NewDecoder(bytes.NewReader(text)).Decode(&settings); err != nil {
		return nil, errors.New("its .gitmodules is not in git's format") // the error may quote a login
	}
	submodules := map[string]Submodule{}
	for _, s := range settings.Section("submodule").Subsections {
		submodules[path.Clean(s.Option("path"))] = Submodule{URL: s.Option("url"), Skipped: s.Option("update") == "none"}
	}
	return submodules, nil
}

// scpLike matches [USER@]HOST:PATH.
var scpLike = lazy.Regexp(`^(?:[^@/:]+@)?([\w.-]+):/?([^/:].*)$`)

// Address returns where to read a submodule of the repository at parent, with no login. There
// are no keys for ssh, so https stands in. It returns false for an address on the host's disk.
func (s Submodule) Address(parent *url.URL) (*url.URL, bool) {
	if strings.HasPrefix(s.URL, "./") || strings.HasPrefix(s.URL, "../") {
		u := &url.URL{Scheme: parent.Scheme, Host: parent.Host, Path: path.Join("/", parent.Path, s.URL)}
		return u, parent.Scheme != "file"
	}
	address := s.URL
	if !strings.Contains(address, "://") {
		address = scpLike().ReplaceAllString(address, "ssh://$1/$2")
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return nil, false
	}
	switch u.Scheme {
	case "http", "https":
		return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}, true
	case "ssh", "git", "git+ssh":
		return &url.URL{Scheme: "https", Host: u.Hostname(), Path: u.Path}, true
	}
	return nil, false
}

// MaxPointer bounds the size of a file that stands for one in LFS.
const MaxPointer = 1024

var pointer = lazy.Regexp(`\Aversion \S+/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\r?\n\z`)

// A Pointer stands, in a commit, for a file that is kept in LFS.
type Pointer struct {
	OID  string `json:"oid"` // the SHA-256 of the file, in hexadecimal
	Size int64  `json:"size"`
}

// ParsePointer returns false for any other content.
func ParsePointer(content []byte) (Pointer, bool) {
	m := pointer().FindSubmatch(content)
	if m == nil {
		return Pointer{}, false
	}
	size, err := strconv.ParseInt(string(m[2]), 10, 64)
	return Pointer{string(m[1]), size}, err == nil
}
