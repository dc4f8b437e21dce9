package hostbase

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// standardFolders are those that the loader searches unasked.
func standardFolders() []string {
	_, triplet := hostMachine()
	return []string{"/lib/" + triplet, "/usr/lib/" + triplet, "/lib64", "/usr/lib64", "/lib", "/usr/lib"}
}

// standardLibrary returns the host's path of a library that a target may ask
// for, or "": a shared object in a standard folder that every user can read.
func standardLibrary(name string) string {
	if strings.ContainsAny(name, `/\`) || !IsLibraryName(name) {
		return ""
	}
	for _, dir := range standardFolders() {
		host := filepath.Join(dir, name)
		if info, err := os.Stat(host); err == nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 {
			if _, err := ReadHostObject(host); err == nil {
				return host
			}
		}
	}
	return ""
}

// configuredFolders returns the folders that an ld.so.conf lists or includes.
func configuredFolders(conf string, depth int) []string {
	content, _ := os.ReadFile(conf) // not every C library has one
	var dirs []string
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 1 && filepath.IsAbs(words[0]) {
			dirs = append(dirs, words[0])
		}
		if len(words) < 2 || words[0] != "include" || depth == 0 {
			continue
		}
		for _, pattern := range words[1:] {
			if !filepath.IsAbs(pattern) {
				pattern = filepath.Join(filepath.Dir(conf), pattern)
			}
			included, _ := filepath.Glob(pattern)
			for _, name := range included {
				dirs = append(dirs, configuredFolders(name, depth-1)...)
			}
		}
	}
	return dirs
}

func IsLibraryName(name string) bool {
	ext := path.Ext(name)
	return ext == ".so" || ext == ".node" || ext == ".o" || strings.Contains(name, ".so.")
}
