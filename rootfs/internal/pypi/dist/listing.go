package dist

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	"golang.org/x/net/html"
)

// Accept asks an index for the listing that has upload times, if it has one.
const Accept = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html; q=0.5, text/html; q=0.1"

// AcceptProvenance asks for a file's attestations.
const AcceptProvenance = "application/vnd.pypi.integrity.v1+json, application/json; q=0.5"

// A File is a wheel or a source package in an index's listing.
type File struct {
	Name           string
	URL            *url.URL
	SHA256         string // in hexadecimal, if the index gives it
	RequiresPython string
	Yanked         bool
	Uploaded       time.Time // if the index gives it
	Provenance     string    // the address of its attestations, if the index gives one
	HasMetadata    bool      // whether its address with ".metadata" added gives a wheel's METADATA
	Index          *url.URL  // the one that lists it; the caller of ParseListing sets it
}

// listed is a file as either form of listing gives it.
type listed struct {
	URL            string
	Hashes         struct{ SHA256 string }
	RequiresPython string `json:"requires-python"`
	Yanked         any    // false, true or a reason
	Uploaded       string `json:"upload-time"`
	Provenance     any
	Metadata       any `json:"core-metadata"` // false, true or its hashes
}

// ParseListing returns the files that a listing names, in JSON or in HTML.
// The index chooses where its files are, often on a host of their own.
func ParseListing(body []byte, from *url.URL) []File {
	var listing struct{ Files []listed }
	if json.Unmarshal(body, &listing) != nil && listing.Files == nil {
		listing.Files = parseHTML(body)
	}
	var files []File
	for _, l := range listing.Files {
		u, err := from.Parse(l.URL)
		if err != nil || u.Scheme != "https" && u.Scheme != from.Scheme {
			continue
		}
		f := File{
			Name: path.Base(u.Path), URL: u, SHA256: l.Hashes.SHA256, RequiresPython: l.RequiresPython,
			Yanked: l.Yanked != nil && l.Yanked != false,
		}
		f.HasMetadata = f.IsWheel() && l.Metadata != nil && l.Metadata != false
		if address, _ := l.Provenance.(string); address != "" {
			f.Provenance = address
			if absolute, err := from.Parse(address); err == nil {
				f.Provenance = absolute.String()
			}
		}
		if sum, ok := strings.CutPrefix(u.Fragment, "sha256="); ok {
			f.SHA256 = cmp.Or(f.SHA256, sum)
		}
		u.Fragment = ""
		f.Uploaded, _ = time.Parse(time.RFC3339, l.Uploaded) // zero if there is none
		if f.Version() != "" {
			files = append(files, f)
		}
	}
	return files
}

func parseHTML(body []byte) []listed {
	var files []listed
	for tokens := html.NewTokenizer(bytes.NewReader(body)); tokens.Next() != html.ErrorToken; {
		tag := tokens.Token()
		if tag.Type != html.StartTagToken || tag.Data != "a" {
			continue
		}
		var l listed
		for _, attribute := range tag.Attr {
			switch attribute.Key {
			case "href":
				l.URL = attribute.Val
			case "data-requires-python":
				l.RequiresPython = attribute.Val
			case "data-yanked":
				l.Yanked = true
			case "data-upload-time":
				l.Uploaded = attribute.Val
			case "data-core-metadata":
				l.Metadata = attribute.Val != "false"
			case "data-provenance":
				l.Provenance = attribute.Val
			}
		}
		files = append(files, l)
	}
	return files
}

// FormatListing returns a listing in HTML, which any pip and uv can read.
func FormatListing(files []File) []byte {
	page := new(bytes.Buffer)
	attribute := func(name, value string) { fmt.Fprintf(page, ` %s="%s"`, name, html.EscapeString(value)) }
	page.WriteString("<!DOCTYPE html>\n<html><body>\n")
	for _, f := range files {
		page.WriteString("<a")
		attribute("href", strings.TrimSuffix(f.URL.String()+"#sha256="+f.SHA256, "#sha256="))
		attribute("data-requires-python", f.RequiresPython)
		if f.Yanked {
			attribute("data-yanked", "")
		}
		if f.HasMetadata {
			attribute("data-core-metadata", "true")
		}
		if !f.Uploaded.IsZero() {
			attribute("data-upload-time", f.Uploaded.Format(time.RFC3339))
		}
		fmt.Fprintf(page, ">%s</a>\n", html.EscapeString(f.Name))
	}
	page.WriteString("</body></html>\n")
	return page.Bytes()
}
