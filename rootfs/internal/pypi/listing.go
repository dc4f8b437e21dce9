package pypi

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/registry"
)

// listPage returns the files that a page lists.
func listPage(ctx context.Context, p *registry.Proxy, page *url.URL) ([]dist.File, error) {
	return registry.CurrentListing(ctx, p, page, dist.Accept, func(body []byte, from *url.URL) ([]dist.File, error) {
		return dist.ParseListing(body, from), nil
	})
}

// listIndex returns the files that an index has of a package.
func listIndex(ctx context.Context, p *registry.Proxy, index *url.URL, name string) ([]dist.File, error) {
	files, err := listPage(ctx, p, index.JoinPath(name+"/"))
	for i := range files {
		files[i].Index = index
	}
	return files, err
}

func isForOtherSystem(f dist.File) bool { return !f.RunsOn(runtime.GOARCH) }

// checkFindLinks returns a [*MismatchError] if a list of files in the user's settings has the package.
func checkFindLinks(ctx context.Context, p *registry.Proxy, findLinks []string, name string) error {
	for _, address := range findLinks {
		var files []dist.File
		if u := indexURL(address); u != nil {
			if !strings.HasSuffix(address, "/") {
				u.Path = strings.TrimSuffix(u.Path, "/")
			}
			var err error
			files, err = listPage(ctx, p, u)
			if err != nil && !errors.As(err, new(registry.Refusal)) {
				return err
			}
		}
		entries, _ := os.ReadDir(hostbase.ExpandHome(strings.TrimPrefix(address, "file://"))) // fails for a web address
		for _, entry := range entries {
			files = append(files, dist.File{Name: entry.Name()})
		}
		if slices.ContainsFunc(files, func(f dist.File) bool { return f.Version() != "" && f.Project() == name }) {
			return pythonMismatch("serve its files from an index, or unset find-links",
				"the find-links of your settings has files of %s, which a build cannot use", name)
		}
	}
	return nil
}

// jsonListing returns a listing for uv, which needs the times of upload.
func jsonListing(name string, files []dist.File) any {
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
		hashes := map[string]string{}
		if f.SHA256 != "" {
			hashes["sha256"] = f.SHA256
		}
		entries = append(entries, entry{f.Name, f.URL.String(), hashes, f.RequiresPython, f.Yanked, f.Uploaded, f.HasMetadata})
	}
	return map[string]any{"meta": map[string]string{"api-version": "1.0"}, "name": name, "files": entries}
}

// htmlListing returns a listing that any pip can read.
func htmlListing(files []dist.File) string {
	var page strings.Builder
	page.WriteString("<!DOCTYPE html>\n<html><body>\n")
	for _, f := range files {
		address := f.URL.String()
		if f.SHA256 != "" {
			address += "#sha256=" + f.SHA256
		}
		fmt.Fprintf(&page, `<a href="%s" data-requires-python="%s"`, html.EscapeString(address), html.EscapeString(f.RequiresPython))
		if f.Yanked {
			page.WriteString(` data-yanked=""`)
		}
		if !f.Uploaded.IsZero() {
			fmt.Fprintf(&page, ` data-upload-time="%s"`, f.Uploaded.Format(time.RFC3339))
		}
		fmt.Fprintf(&page, ">%s</a>\n", html.EscapeString(f.Name))
	}
	return page.String() + "</body></html>\n"
}
