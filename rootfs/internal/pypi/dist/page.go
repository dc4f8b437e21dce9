package dist

import (
	"encoding/json"
	"fmt"
	"html"
	"time"
)

// JSONListing returns a package's listing for uv, which needs the times of upload.
func JSONListing(name string, files []File) ([]byte, error) {
	type entry struct {
		Filename       string            `json:"filename"`
		URL            string            `json:"url"`
		Hashes         map[string]string `json:"hashes"`
		RequiresPython string            `json:"requires-python,omitempty"`
		Yanked         bool              `json:"yanked,omitempty"`
		Uploaded       time.Time         `json:"upload-time,omitzero"`
		HasMetadata    bool              `json:"core-metadata,omitempty"`
	}
	entries := []entry{}
	for _, f := range files {
		e := entry{f.Name, f.URL.String(), map[string]string{}, f.RequiresPython, f.Yanked, f.Uploaded, f.HasMetadata}
		if f.SHA256 != "" {
			e.Hashes["sha256"] = f.SHA256
		}
		entries = append(entries, e)
	}
	return json.Marshal(map[string]any{"meta": map[string]string{"api-version": "1.0"}, "name": name, "files": entries})
}

// HTMLListing returns a listing that any pip can read.
func HTMLListing(files []File) []byte {
	page := []byte("<!DOCTYPE html>\n<html><body>\n")
	for _, f := range files {
		address := f.URL.String()
		if f.SHA256 != "" {
			address += "#sha256=" + f.SHA256
		}
		page = fmt.Appendf(page, `<a href="%s" data-requires-python="%s"`,
			html.EscapeString(address), html.EscapeString(f.RequiresPython))
		if f.Yanked {
			page = append(page, ` data-yanked=""`...)
		}
		if !f.Uploaded.IsZero() {
			page = fmt.Appendf(page, ` data-upload-time="%s"`, f.Uploaded.Format(time.RFC3339))
		}
		page = fmt.Appendf(page, ">%s</a>\n", html.EscapeString(f.Name))
	}
	return append(page, "</body></html>\n"...)
}
