package git

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/inert"

	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// isMedia reports whether a file is a picture or a film, which repositories keep in LFS for their docs.
func isMedia(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".psd", ".mp4", ".mov", ".webm"},
		strings.ToLower(path.Ext(name)))
}

// fetchLargeFiles puts into tree the files that its LFS pointers stand for, but for pictures and films.
func (r repository) fetchLargeFiles(ctx context.Context, env plugin.Env, tree part.FileSet, pointers map[string]Pointer) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(pointers)), isMedia)
	if len(names) == 0 {
		return nil
	}
	if r.url.Scheme == "file" || bytes.Contains(tree.Read("/.lfsconfig"), []byte("url")) {
		return incomplete("its LFS files are not at the repository's own HTTP address")
	}
	own, base, err := r.connect(env.Logins)
	if err != nil {
		return err
	}
	defer own.Close()
	others, err := gatedClient(env.NewGate())
	if err != nil {
		return err
	}
	defer others.Close()
	server := lfsServer{base: base, own: own, others: others}

	room := part.AppLimits.Bytes
	for _, name := range names {
		what := inert.Line(fmt.Sprintf("its LFS file %.100s", name[1:]))
		pointer := pointers[name]
		room -= pointer.Size
		if room < 0 {
			return fault.Input("its LFS files are over the limit of %d bytes", part.AppLimits.Bytes)
		}
		env.Log.Progress("downloading %s", what)
		dir, err := env.Store.ScratchDir()
		if err != nil {
			return err
		}
		if err := server.download(ctx, pointer, dir); err != nil {
			return unobtainable(what, err)
		}
		saved := filepath.Join(dir, registry.ArchiveFile)
		open := func() (io.ReadCloser, error) { return os.Open(saved) }
		tree[name] = part.File{Mode: tree[name].Mode, Size: pointer.Size, Open: open}
	}
	return nil
}

// An lfsServer is the LFS API of one repository.
type lfsServer struct {
	base   *url.URL         // of the repository
	own    *registry.Client // for the repository's host
	others *registry.Client // for any other host that it names
}

// download stores a file as the archive in dir, and checks its hash.
func (s lfsServer) download(ctx context.Context, pointer Pointer, dir string) error {
	request, err := s.locate(ctx, pointer)
	if err != nil {
		return err
	}
	response, err := s.do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	digest, err := registry.SaveArchive(dir, io.LimitReader(fault.HostBody(response.Body), pointer.Size), io.Discard)
	if err == nil && digest != "sha256:"+pointer.OID {
		return fault.Input("it has another hash than the commit gives it")
	}
	return err
}

// locate asks the batch API for the request that downloads a file.
func (s lfsServer) locate(ctx context.Context, pointer Pointer) (*http.Request, error) {
	const mediaType, maxAnswer = "application/vnd.git-lfs+json", 1 << 20
	question, err := json.Marshal(struct {
		Operation string    `json:"operation"`
		Objects   []Pointer `json:"objects"`
	}{"download", []Pointer{pointer}})
	if err != nil {
		return nil, err
	}
	api := url.URL{Scheme: s.base.Scheme, Host: s.base.Host, Path: lfsRoot(s.base) + "info/lfs/objects/batch"}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, api.String(), bytes.NewReader(question))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", mediaType)
	request.Header.Set("Content-Type", mediaType)
	response, err := s.do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Objects [1]struct {
			Actions struct {
				Download struct {
					Href   string
					Header map[string]string
				}
			}
		}
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&answer)
	action := answer.Objects[0].Actions.Download
	if err == nil {
		request, err = http.NewRequestWithContext(ctx, http.MethodGet, action.Href, nil)
	}
	if err != nil || request.URL.Host == "" {
		return nil, fault.Input("%s gives no address for it", s.base.Host)
	}
	for name, value := range action.Header {
		request.Header.Set(name, value)
	}
	return request, nil
}

// lfsRoot returns the path under which a repository has its LFS API: its own, ending in ".git/".
func lfsRoot(repository *url.URL) string {
	return strings.TrimSuffix(strings.TrimSuffix(repository.Path, "/"), ".git") + ".git/"
}

// RoundTrip sends whatever leaves the repository's host through the gate, after a redirect too.
func (s lfsServer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme == s.base.Scheme && r.URL.Host == s.base.Host {
		return s.own.RoundTrip(r)
	}
	return s.others.RoundTrip(r)
}

// do returns a response with status 200.
func (s lfsServer) do(request *http.Request) (*http.Response, error) {
	response, err := (&http.Client{Transport: s}).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, part.Inert(failed.Err) // the URL may hold a signature
	}
	if err == nil && response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, registry.Refusal{Status: response.StatusCode, Host: request.URL.Host}
	}
	return response, err
}
