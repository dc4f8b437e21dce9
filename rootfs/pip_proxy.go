package rootfs

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"golang.org/x/net/html"
)

// route serves /simple/NAME/, a package's wheels in all indexes, and those wheels.
func (s *pipSettings) route(p *proxy, w http.ResponseWriter, r *http.Request) error {
	name, isListing := strings.CutPrefix(strings.TrimSuffix(r.URL.Path, "/"), "/simple/")
	if !isListing {
		u, ok := p.linked(r.URL.Path)
		if !ok {
			return errNoRoute
		}
		return p.relay(w, r, u)
	}
	if !isWord(name) {
		return errNoRoute
	}

	var page bytes.Buffer
	var refused error = errNoRoute
	for n, index := range s.indexes {
		body, from, err := p.client.listing(r.Context(), index.JoinPath(name+"/"), "application/vnd.pypi.simple.v1+html, text/html; q=0.5")
		if errors.As(err, new(refusal)) {
			refused = err
			continue
		}
		if err != nil {
			return err
		}
		listWheels(p, &page, fmt.Sprintf("/files/%d/%s/", n, name), body, from)
	}
	if page.Len() == 0 {
		return refused
	}
	w.Header().Set("Content-Type", "text/html")
	_, _ = fmt.Fprintf(w, "<!DOCTYPE html>\n<html><body>\n%s</body></html>\n", &page) // a failure is the cell hanging up
	return nil
}

// listWheels writes to page a link under dir for each wheel in an index's listing.
// The index chooses where its files are, often on a host of their own.
func listWheels(p *proxy, page *bytes.Buffer, dir string, listing []byte, from *url.URL) {
	for tokens := html.NewTokenizer(bytes.NewReader(listing)); tokens.Next() != html.ErrorToken; {
		tag := tokens.Token()
		if tag.Type != html.StartTagToken || tag.Data != "a" {
			continue
		}
		link := html.Token{Type: html.StartTagToken, Data: "a"}
		wheel := ""
		for _, attribute := range tag.Attr {
			switch attribute.Key {
			case "data-requires-python", "data-yanked":
				link.Attr = append(link.Attr, attribute)
			case "href":
				u, err := from.Parse(attribute.Val)
				if err != nil || path.Ext(u.Path) != ".whl" || u.Scheme != "https" && u.Scheme != from.Scheme {
					continue
				}
				wheel = path.Base(u.Path)
				local := url.URL{Path: dir + wheel, Fragment: u.Fragment} // the fragment is its hash
				p.link(local.Path, u)
				link.Attr = append(link.Attr, html.Attribute{Key: "href", Val: local.String()})
			}
		}
		if wheel != "" {
			fmt.Fprintf(page, "%s%s</a>\n", link, html.EscapeString(wheel))
		}
	}
}
