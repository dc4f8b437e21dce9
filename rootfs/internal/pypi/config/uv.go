// Package config reads what steers Python's installers: the settings of uv, lock files and the metadata of scripts.
package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"proofcell/internal/ref"
	"proofcell/internal/textfile"
)

// A Table is a TOML table: a uv.toml, a pyproject.toml, a uv.lock, or a part of one.
type Table map[string]any

// ParseTable reads a TOML file.
func ParseTable(content []byte) (Table, error) {
	text, err := textfile.Decode(content)
	if err != nil {
		return nil, err
	}
	table := Table{}
	return table, toml.Unmarshal(text, &table)
}

// Text returns the table as a TOML file.
func (t Table) Text() ([]byte, error) { return toml.Marshal(t) }

// At returns the table at a path of keys, or nil. Changes to it are changes to t.
func (t Table) At(keys ...string) Table {
	for _, key := range keys {
		t, _ = t[key].(map[string]any)
	}
	return t
}

// String returns the string at a key, or "".
func (t Table) String(key string) string {
	text, _ := t[key].(string)
	return text
}

// Strings returns the strings of the array at a key.
func (t Table) Strings(key string) []string {
	var texts []string
	for _, item := range t.items(key) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// Tables returns the table at a key, or the tables of the array there.
func (t Table) Tables(key string) []Table {
	var tables []Table
	for _, item := range append(t.items(key), t[key]) {
		if table, ok := item.(map[string]any); ok {
			tables = append(tables, table)
		}
	}
	return tables
}

// items returns a copy of the array at a key, however it was written.
func (t Table) items(key string) []any {
	items, _ := t[key].([]any)
	items = slices.Clone(items)
	tables, _ := t[key].([]map[string]any)
	for _, table := range tables {
		items = append(items, table)
	}
	return items
}

// Clone returns a copy that shares nothing with t.
func (t Table) Clone() Table {
	clone := Table{}
	for key, value := range t {
		clone[key] = cloneValue(value)
	}
	return clone
}

func cloneValue(value any) any {
	if table, ok := value.(map[string]any); ok {
		return map[string]any(Table(table).Clone())
	}
	items := Table{"": value}.items("")
	if items == nil {
		return value
	}
	for i, item := range items {
		items[i] = cloneValue(item)
	}
	return items
}

var (
	indexKeys = []string{"index", "index-url", "extra-index-url", "find-links", "no-index"}
	// choiceKeys are the other settings of uv that choose what a launcher installs.
	choiceKeys = strings.Fields(`index-strategy resolution prerelease prerelease-package fork-strategy
		exclude-newer exclude-newer-package dependency-metadata upgrade upgrade-package no-sources no-sources-package
		no-binary no-binary-package no-build no-build-package`)
)

// MergeSettings combines uv's settings as uv does, the weightiest first.
// It keeps only those that choose what is installed.
func MergeSettings(layers ...Table) Table {
	merged := Table{}
	for _, layer := range layers {
		for _, key := range slices.Concat(indexKeys, choiceKeys) {
			value, isSet := layer[key]
			switch {
			case !isSet:
			case merged[key] == nil:
				merged[key] = value
			case merged.items(key) != nil:
				merged[key] = append(merged.items(key), layer.items(key)...)
			case merged.At(key) != nil && layer.At(key) != nil:
				both := maps.Clone(layer.At(key))
				maps.Copy(both, merged.At(key))
				merged[key] = map[string]any(both)
			}
		}
	}
	return merged.Clone()
}

// HasChoices reports whether uv's settings choose versions or files, beyond naming indexes.
func (t Table) HasChoices() bool {
	return slices.ContainsFunc(choiceKeys, func(key string) bool { return t[key] != nil })
}

// Indexes returns the indexes in uv's settings, in the order in which it considers them.
// flat are the addresses of plain lists of files.
func (t Table) Indexes() (indexes []Index, flat []string) {
	flat = t.Strings("find-links")
	for _, index := range t.Tables("index") {
		if index["format"] == "flat" {
			flat = append(flat, index.String("url"))
			continue
		}
		indexes = append(indexes, Index{
			Name: index.String("name"), Address: index.String("url"),
			Default: index["default"] == true, Explicit: index["explicit"] == true,
		})
	}
	for _, address := range t.Strings("extra-index-url") {
		indexes = append(indexes, Index{Address: address})
	}
	if address := t.String("index-url"); address != "" {
		indexes = append(indexes, Index{Address: address, Default: true})
	}
	return indexes, flat
}

// DropFlatIndexes removes what Indexes returns as flat.
func (t Table) DropFlatIndexes() {
	delete(t, "find-links")
	if t["index"] != nil {
		t["index"] = slices.DeleteFunc(t.items("index"), func(item any) bool {
			index, _ := item.(map[string]any)
			return index["format"] == "flat"
		})
	}
}

// RedirectIndexes replaces the address of each index in uv's settings. It reports whether there is any.
func (t Table) RedirectIndexes(redirect func(address string) string) bool {
	for _, index := range t.Tables("index") {
		index["url"] = redirect(index.String("url"))
		// The other keys are about logins, publishing and caches, and some hold addresses.
		kept := []string{"url", "name", "default", "explicit", "format", "exclude-newer", "ignore-error-codes"}
		maps.DeleteFunc(index, func(key string, _ any) bool { return !slices.Contains(kept, key) })
	}
	if address := t.String("index-url"); address != "" {
		t["index-url"] = redirect(address)
	}
	for _, key := range []string{"extra-index-url", "find-links"} {
		var addresses []any
		for _, address := range t.Strings(key) {
			addresses = append(addresses, redirect(address))
		}
		if addresses != nil {
			t[key] = addresses
		}
	}
	return slices.ContainsFunc(indexKeys, func(key string) bool { return t[key] != nil })
}

// A LockedFile is a file of an index, as a uv.lock has it.
type LockedFile struct {
	Index, Package, URL string
	SHA256              string // in hexadecimal, if the lock has it
}

// RedirectLock replaces the addresses of the indexes in a uv.lock, and those of their files.
func (t Table) RedirectLock(index func(address string) string, file func(LockedFile) string) {
	for _, p := range t.Tables("package") {
		registry := p.At("source").String("registry")
		for _, f := range slices.Concat(p.Tables("sdist"), p.Tables("wheels")) {
			if registry == "" || f.String("url") == "" {
				continue
			}
			locked := LockedFile{Index: registry, Package: ref.PyPIName(p.String("name")), URL: f.String("url")}
			if sum, ok := strings.CutPrefix(f.String("hash"), "sha256:"); ok {
				locked.SHA256 = sum
			}
			f["url"] = file(locked)
		}
	}
	t.redirectRegistries(index)
}

// redirectRegistries finds the indexes of a lock at any depth: in sources, and in the requirements that it records.
func (t Table) redirectRegistries(redirect func(address string) string) {
	for key := range t {
		if address := t.String(key); address != "" && (key == "registry" || key == "index") {
			t[key] = redirect(address)
		}
		for _, inner := range t.Tables(key) {
			inner.redirectRegistries(redirect)
		}
	}
}
