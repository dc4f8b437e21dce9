package installer

import (
	"net/url"
	"slices"

	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/registry"
)

// uvIndexes returns the indexes of uv's options and then those of its settings, in the order in which it asks them.
func uvIndexes(options launcher.PythonOptions, table config.Table) []config.Index {
	configured, _ := table.Indexes()
	return append(indexesIn(options, launcher.UVOptions), configured...)
}

func indexesIn(options launcher.PythonOptions, known launcher.PythonOptionTable) []config.Index {
	var indexes []config.Index
	for _, option := range known {
		if option.Kind != launcher.IndexAddress {
			continue
		}
		for _, value := range options.Values(option.Name) {
			indexes = append(indexes, config.ParseIndex(option.Name, value))
		}
	}
	return indexes
}

// indexURL returns an index's address without its login and ending in a slash, or nil if it is no web address.
func indexURL(address string) *url.URL {
	u, _ := new(registry.Access).AddRegistry(address)
	return u
}

func defaultOf(indexes []config.Index) config.Index {
	return indexes[slices.IndexFunc(indexes, func(index config.Index) bool { return index.Default })]
}

// isPublic reports whether an address is of the installers' own default index, or of the host of its files.
func (x Installer) isPublic(address string) bool {
	return config.SameIndex(address, x.user.pip.Public) || config.SameIndex(address, "https://"+x.user.pip.PublicFiles)
}

// locate returns the index of the user's own that an address stands for, or else a mismatch.
// If their settings put another in the place of the public index, that is taken for its mirror.
func (x Installer) locate(address string) (*url.URL, error) {
	wanted := address
	if x.isPublic(address) {
		wanted = defaultOf(x.own).Address
		if slices.ContainsFunc(x.own, func(i config.Index) bool { return !i.Default && x.isPublic(i.Address) }) {
			wanted = x.user.pip.Public
		}
	}
	for _, index := range slices.Concat(x.own, x.user.uv.indexes(), x.user.pip.indexes()) {
		if u := indexURL(index.Address); u != nil && config.SameIndex(index.Address, wanted) {
			return u, nil
		}
	}
	place := "a folder outside the target"
	if u := indexURL(address); u != nil {
		place = u.Host // a path may hold a token
	}
	remedy := "if you trust it, add it to your own uv.toml as an [[index]]"
	if !x.isUV {
		remedy = "if you trust it, add it to your own pip.conf as an extra-index-url"
	}
	return nil, Mismatch(remedy, "it is installed from an index at %s, which your own settings do not name", place)
}

// searched returns the indexes that a package with no source is looked for in, in their order.
func (x Installer) searched() []*url.URL {
	indexes := uvIndexes(x.options, x.config)
	if !x.isUV {
		indexes = indexesIn(x.options, launcher.PipOptions)
		slices.Reverse(indexes) // so that the last --index-url counts
	}
	last := defaultOf(indexes)
	indexes = slices.DeleteFunc(indexes, func(index config.Index) bool { return index.Default })
	var urls []*url.URL
	for _, index := range append(indexes, last) {
		if !index.Explicit {
			u, _ := x.locate(index.Address) // with has refused any other
			urls = append(urls, u)
		}
	}
	return urls
}
