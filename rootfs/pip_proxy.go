package rootfs

import (
	"bytes"
	"context"
	"crypto"
	"encoding/hex"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"time"

	"proofcell/rootfs/internal/pypi"
)

// files returns a package's files for this processor, in all indexes.
func (s *pipSettings) files(ctx context.Context, p *proxy, name string) ([]pypi.File, error) {
	var files []pypi.File
	var refused error
	for _, index := range s.indexes {
		listed, err := currentListing(ctx, p, index.JoinPath(name+"/"), pypi.Accept, func(body []byte, from *url.URL) ([]pypi.File, error) {
			return pypi.ParseListing(body, from, runtime.GOARCH), nil
		})
		if errors.As(err, new(refusal)) {
			refused = err
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, f := range listed {
			f.Index = index
			files = append(files, f)
		}
	}
	if len(files) == 0 {
		return nil, refused
	}
	return files, nil
}

// A pipIndex is the user's indexes as one cell sees them.
type pipIndex struct {
	*pipSettings
	sources bool      // whether it has source packages, whose code pip would run
	before  time.Time // if set, it has no file that was uploaded later
}

// route serves /simple/NAME/, a package's listing, and the files in it.
func (x pipIndex) route(p *proxy, w http.ResponseWriter, r *http.Request) error {
	name, isListing := strings.CutPrefix(strings.TrimSuffix(r.URL.Path, "/"), "/simple/")
	if !isListing {
		file, ok := p.linked(r.URL.Path)
		if !ok {
			return errNoRoute
		}
		return p.serve(w, r, file)
	}
	if !isWord(name) {
		return errNoRoute
	}
	files, err := x.files(r.Context(), p, name)
	if err != nil {
		return err
	}

	page := bytes.NewBufferString("<!DOCTYPE html>\n<html><body>\n")
	seen := map[string]bool{} // the first index that has a file serves it
	for _, f := range files {
		if seen[f.Name] || !f.IsWheel() && !x.sources || !x.before.IsZero() && f.Uploaded.After(x.before) {
			continue
		}
		seen[f.Name] = true
		local := url.URL{Path: "/files/" + name + "/" + f.Name}
		file := listedFile{URL: f.URL.String()}
		if f.SHA256 != "" {
			local.Fragment, file.Algorithm = "sha256="+f.SHA256, crypto.SHA256
			file.Sum, _ = hex.DecodeString(f.SHA256) // no content has a malformed one
		}
		if err := p.link(local.Path, file); err != nil {
			return err
		}
		fmt.Fprintf(page, `<a href="%s" data-requires-python="%s"`, html.EscapeString(local.String()), html.EscapeString(f.RequiresPython))
		if f.Yanked {
			page.WriteString(` data-yanked=""`)
		}
		fmt.Fprintf(page, ">%s</a>\n", html.EscapeString(f.Name))
	}
	w.Header().Set("Content-Type", "text/html")
	_, _ = fmt.Fprintf(w, "%s</body></html>\n", page) // a failure is the cell hanging up
	return nil
}
