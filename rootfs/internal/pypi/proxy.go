package pypi

import (
	"context"
	"crypto"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"proofcell/internal/ref"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/registry"
)

// An indexView is the user's indexes as one build sees them. An installer is given the proxy's
// address in the place of each index that any settings name, and of each file in a lock.
type indexView struct {
	*installer
	before     time.Time // if set, it has no file that was uploaded later
	allSystems bool      // whether it lists other systems' wheels, which uv needs to make a lock
	sources    bool      // whether it serves source packages, whose code an installer would run
	followed   string    // the package whose last download is kept in chosen

	addresses []string // of the indexes, by their numbers at the proxy
	locked    []config.LockedFile

	mu           sync.Mutex
	listed       map[string]dist.File // the files of followed, by path at the proxy
	chosen       *dist.File
	wantedSource bool
	mismatch     *part.MismatchError
}

// redirect returns the proxy's address for an index. One that is none of the user's gets an address
// too, and ends the build only if it is asked: many projects name an index only to publish there.
func (v *indexView) redirect(address string) string {
	if u := v.locate(address); u != nil {
		address = u.String()
	}
	if !slices.Contains(v.addresses, address) {
		v.addresses = append(v.addresses, address)
	}
	return fmt.Sprintf("%s/index/%d/", registry.ProxyURL, slices.Index(v.addresses, address))
}

// redirectFile returns the proxy's address for a file in a lock.
func (v *indexView) redirectFile(f config.LockedFile) string {
	v.locked = append(v.locked, f)
	name, _, _ := strings.Cut(path.Base(f.URL), "#")
	return fmt.Sprintf("%s/locked/%d/%s", registry.ProxyURL, len(v.locked)-1, name)
}

// route serves /index/N/PACKAGE/, a listing; /files/..., the files in listings; and /locked/N/FILE.
func (v *indexView) route(p *registry.Proxy, w http.ResponseWriter, r *http.Request) error {
	err := v.serve(p, w, r)
	mismatch, ok := errors.AsType[*part.MismatchError](err)
	if !ok {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.mismatch == nil {
		v.mismatch = mismatch
	}
	return registry.Refusal{Status: http.StatusConflict, Host: "the proxy"}
}

func (v *indexView) serve(p *registry.Proxy, w http.ResponseWriter, r *http.Request) error {
	kind, rest, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	number, name, _ := strings.Cut(rest, "/")
	n, err := strconv.Atoi(number)
	switch {
	case err != nil || n < 0:
	case kind == "index" && n < len(v.addresses):
		return v.serveListing(p, w, r, n, name)
	case kind == "locked" && n < len(v.locked):
		return v.serveLocked(p, w, r, v.locked[n])
	case kind == "files":
		local, isMetadata := strings.CutSuffix(r.URL.Path, ".metadata")
		file, ok := p.Linked(local)
		if ok && isMetadata && v.isUV { // pip would unpack and build any archive at this address
			address, query, _ := strings.Cut(file.URL, "?")
			address = strings.TrimSuffix(address+".metadata?"+query, "?")
			return p.Serve(w, r, registry.ListedFile{URL: address, Sum: file.Sum, Fixed: file.Strict})
		}
		if ok && !isMetadata {
			return v.serveFile(p, w, r, file)
		}
	}
	return registry.ErrNoRoute
}

// list returns the files of a package in the index that an address stands for.
func (v *indexView) list(ctx context.Context, p *registry.Proxy, address, name string) ([]dist.File, error) {
	index := v.locate(address)
	if index == nil {
		return nil, v.foreignIndex(address)
	}
	if !ref.IsWord(name) {
		return nil, registry.ErrNoRoute
	}
	return listIndex(ctx, p, index, name)
}

func (v *indexView) serveListing(p *registry.Proxy, w http.ResponseWriter, r *http.Request, n int, name string) error {
	if err := checkFindLinks(r.Context(), p, v.findLinks, name); err != nil {
		return err
	}
	files, err := v.list(r.Context(), p, v.addresses[n], name)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(f dist.File) bool {
		return !v.allSystems && isForOtherSystem(f) || !v.before.IsZero() && f.Uploaded.After(v.before)
	})
	for i, f := range files {
		local := fmt.Sprintf("/files/%d/%s/%s", n, name, f.Name)
		if err := p.Link(local, asListed(f.URL.String(), f.SHA256)); err != nil {
			return err
		}
		if name == v.followed {
			v.mu.Lock()
			v.listed[local] = f
			v.mu.Unlock()
		}
		files[i].URL = &url.URL{Path: local}
	}
	// A failure to write is the cell hanging up.
	if v.isUV {
		w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		_ = json.NewEncoder(w).Encode(jsonListing(name, files))
	} else {
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprint(w, htmlListing(files))
	}
	return nil
}

// asListed returns a file that is served only if it has the hash. uv checks none that a listing gives.
func asListed(address, sha256 string) registry.ListedFile {
	file := registry.ListedFile{URL: address, Strict: sha256 != ""}
	if sha256 != "" {
		file.Algorithm = crypto.SHA256
		file.Sum, _ = hex.DecodeString(sha256) // no content has a malformed one
	}
	return file
}

// serveLocked serves a lock's file from the user's own index, wherever the lock says that it is.
func (v *indexView) serveLocked(p *registry.Proxy, w http.ResponseWriter, r *http.Request, locked config.LockedFile) error {
	files, err := v.list(r.Context(), p, locked.Index, locked.Package)
	if refused, ok := errors.AsType[registry.Refusal](err); err != nil && (!ok || refused.Status != http.StatusNotFound) {
		return err
	}
	name := path.Base(r.URL.Path)
	for _, f := range files {
		// Without a hash, only its address says that it is the same file.
		address, _, _ := strings.Cut(locked.URL, "#")
		if f.Name == name && (locked.SHA256 != "" || f.URL.String() == address) {
			return v.serveFile(p, w, r, asListed(f.URL.String(), locked.SHA256))
		}
	}
	return pythonMismatch("use an index that has it, or run `uv lock` with yours",
		"its lock file has %s, which your index lacks", name)
}

func (v *indexView) serveFile(p *registry.Proxy, w http.ResponseWriter, r *http.Request, file registry.ListedFile) error {
	isWheel := strings.HasSuffix(r.URL.Path, ".whl")
	v.mu.Lock()
	if f, ok := v.listed[r.URL.Path]; ok {
		v.chosen = &f
	}
	v.wantedSource = v.wantedSource || !isWheel
	v.mu.Unlock()
	if !isWheel && !v.sources {
		return registry.Refusal{Status: http.StatusConflict, Host: "the proxy"}
	}
	err := p.Serve(w, r, file)
	if errors.Is(err, registry.ErrUnfit) {
		return pythonMismatch("find out which of the two has changed",
			"your index gives a %s that does not have the hash in its listing or lock file", path.Base(r.URL.Path))
	}
	return err
}
