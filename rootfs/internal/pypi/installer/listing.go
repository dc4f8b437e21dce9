package installer

import (
	"context"
	"crypto"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/lazy"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/registry"
)

// Lookup returns a package's files for this processor.
// demanded, if not empty, is the index that the package is said to come from, and must be the user's.
func (x Installer) Lookup(ctx context.Context, name, demanded string) ([]dist.File, error) {
	if demanded != "" {
		if _, err := x.locate(demanded); err != nil {
			return nil, err
		}
	}
	if err := x.checkIndexed(ctx, name); err != nil {
		return nil, err
	}
	files, err := x.search(ctx, name)
	refused, isRefusal := errors.AsType[registry.Refusal](err)
	switch {
	case !isRefusal:
		return files, err
	case refused.Status == http.StatusNotFound:
		return nil, fault.Input("the index at %s has no package %s", refused.Host, name)
	}
	return nil, fault.Input("look up %s: %w; check the name, and the credentials in %s's settings", name, err, x.name())
}

// search asks the indexes as the installer would. pip looks in all of them.
// uv, unless it is told otherwise, stops at the first that has the name or wants a login.
func (x Installer) search(ctx context.Context, name string) ([]dist.File, error) {
	strategy := append(x.options.Values("--index-strategy"), x.config.String("index-strategy"))[0]
	stopsAtFirst := x.isUV && !strings.HasPrefix(strategy, "unsafe")
	var files []dist.File
	var lastRefusal error
	for _, index := range x.searched() {
		listed, err := x.list(ctx, index, name)
		if err != nil {
			refused, isRefusal := errors.AsType[registry.Refusal](err)
			if !isRefusal || stopsAtFirst && refused.Status != http.StatusNotFound {
				return nil, err
			}
			lastRefusal = err
		}
		files = append(files, listed...)
		if stopsAtFirst && len(files) > 0 {
			break
		}
	}
	if len(files) == 0 {
		return nil, lastRefusal
	}
	return slices.DeleteFunc(files, isForOtherSystem), nil
}

func isForOtherSystem(f dist.File) bool { return !f.RunsOn(runtime.GOARCH) }

// list returns the files that an index has of a package.
func (x Installer) list(ctx context.Context, index *url.URL, name string) ([]dist.File, error) {
	files, err := x.readListing(ctx, index.JoinPath(name+"/"))
	for i := range files {
		files[i].Index = index
	}
	return files, err
}

func (x Installer) readListing(ctx context.Context, page *url.URL) ([]dist.File, error) {
	parse := func(body []byte, from *url.URL) ([]dist.File, error) { return dist.ParseListing(body, from), nil }
	return registry.CurrentListing(ctx, x.user.reader, page, dist.Accept, parse)
}

// CheckOrigin returns a mismatch unless a package's file is the demanded index's, or a mirror's copy of that.
func (x Installer) CheckOrigin(ctx context.Context, name, demanded string, found dist.File) error {
	index, err := x.locate(demanded)
	if err != nil || config.SameIndex(index.String(), found.Index.String()) {
		return err
	}
	files, _ := x.list(ctx, index, name) // one that is out of reach confirms nothing
	isSame := func(f dist.File) bool { return f.Name == found.Name && f.SHA256 == found.SHA256 }
	if found.SHA256 != "" && slices.ContainsFunc(files, isSame) {
		return nil
	}
	return Mismatch("put that index first in your settings, or make a mirror of it your default index",
		"it is listed on the index at %s, and your settings take a %s from the one at %s",
		index.Host, name, found.Index.Host)
}

// torchPackage matches the names that uv's torch-backend applies to. Others that it matches need torch.
var torchPackage = lazy.Regexp(`^(torch.*|(pytorch-)?triton(-.+)?|xformers|fbgemm-gpu.*)$`)

// checkIndexed returns a mismatch if the user's settings take a package from elsewhere than their indexes.
func (x Installer) checkIndexed(ctx context.Context, name string) error {
	if x.ownTorch && torchPackage().MatchString(name) {
		return Mismatch("unset torch-backend, and name PyTorch's index in your uv.toml as an [[index]]",
			"the torch-backend of your uv settings chooses where %s comes from, which cannot be followed here", name)
	}
	for _, address := range x.findLinks {
		var files []dist.File
		if u := indexURL(address); u != nil {
			if !strings.HasSuffix(address, "/") {
				u.Path = strings.TrimSuffix(u.Path, "/")
			}
			var err error
			files, err = x.readListing(ctx, u)
			if err != nil && !errors.As(err, new(registry.Refusal)) {
				return err
			}
		}
		entries, _ := os.ReadDir(hostbase.ExpandHome(strings.TrimPrefix(address, "file://"))) // fails for a web address
		for _, entry := range entries {
			files = append(files, dist.File{Name: entry.Name()})
		}
		if slices.ContainsFunc(files, func(f dist.File) bool { return f.Version() != "" && f.Project() == name }) {
			return Mismatch("serve its files from an index, or unset find-links",
				"the find-links of your settings has files of %s, which a build cannot use", name)
		}
	}
	return nil
}

// Checksum returns the hash that a listing gives for a file.
func Checksum(f dist.File) registry.Checksum {
	if f.SHA256 == "" {
		return registry.Checksum{}
	}
	sum, _ := hex.DecodeString(f.SHA256) // no content has a malformed one
	return registry.Checksum{Algorithm: crypto.SHA256, Sum: sum}
}
