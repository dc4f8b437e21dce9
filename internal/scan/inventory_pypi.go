package scan

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"proofcell/internal/scan/internal/license"
	"proofcell/internal/scan/internal/osv"
)

func isInstalledPyPI(name string) bool {
	return strings.HasSuffix(name, ".dist-info/METADATA") ||
		strings.HasSuffix(name, ".egg-info/PKG-INFO") && isPackageFolder(path.Dir(path.Dir(name)))
}

func (inv *inventory) readPyPI(name string) *pkg {
	content, whole := inv.manifest(name)
	headers, ended := map[string][]string{}, false
	for line := range strings.Lines(string(content)) {
		if ended = strings.TrimRight(line, "\r\n") == ""; ended {
			break
		}
		// A folded line is part of a long text, such as a licence's, whose first line is enough.
		if key, value, ok := strings.Cut(line, ":"); ok && line[0] != ' ' && line[0] != '\t' {
			key = strings.ToLower(key)
			headers[key] = append(headers[key], strings.TrimSpace(value))
		}
	}
	first := func(key string) string { return cmp.Or(headers[key]...) }
	if first("name") == "" || !whole && !ended {
		inv.cut("a manifest is malformed or over 1 MiB", name)
	}
	folderName, folderVersion, _ := strings.Cut(strings.TrimSuffix(path.Base(path.Dir(name)), ".dist-info"), "-")
	p := newPackage(osv.PyPI, cmp.Or(first("name"), folderName), cmp.Or(first("version"), folderVersion), name)

	if inv.isBuiltFromTarget(path.Dir(name)) {
		p.PURL = PackageURL("", p.Name, p.Version)
	}

	var classifiers []string
	for _, classifier := range headers["classifier"] {
		if strings.HasPrefix(classifier, "License ::") {
			classifiers = append(classifiers, classifier)
		}
	}
	p.License = cmp.Or(license.Normalize(first("license-expression")), license.Normalize(first("license")), license.Normalize(classifiers...))
	for _, requirement := range headers["requires-dist"] {
		end := strings.IndexAny(requirement+" ", " [(<>=!~;@")
		p.wants = append(p.wants, osv.CanonicalName(osv.PyPI, strings.Clone(requirement[:end])))
	}
	return p
}

// isBuiltFromTarget reports whether a .dist-info folder is that of a project in one of the target's
// own folders, such as a member of its workspace. An index's package of that name is another.
func (inv *inventory) isBuiltFromTarget(info string) bool {
	name := path.Join(info, "direct_url.json")
	if !inv.tree.isFile(name) {
		return false
	}
	content, _ := inv.manifest(name)
	var origin struct{ URL string }
	_ = json.Unmarshal(content, &origin) // a malformed one names no folder
	// Any package can ship this file, so it has to name a folder that no package could count on.
	dir, ok := strings.CutPrefix(origin.URL, "file:///app/")
	dir = path.Clean(dir)
	if !ok || !fs.ValidPath(dir) || dir == "package" || dir[0] == '.' {
		return false
	}
	return inv.tree.isFile(dir+"/pyproject.toml") || inv.tree.isFile(dir+"/setup.py")
}

// isFromRegistry reports whether c is what a registry has under its name, and so what advisories are about.
func (c Component) isFromRegistry() bool { return !strings.HasPrefix(c.PURL, "pkg:generic/") }

// projectLicense returns the licence that a pyproject.toml states, if there is one.
func (inv *inventory) projectLicense(name string) string {
	if !inv.tree.isFile(name) {
		return ""
	}
	content, _ := inv.manifest(name)
	declared := func(expression string) string {
		var names []string
		for _, m := range regexp.MustCompile(expression).FindAllSubmatch(content, 16) {
			names = append(names, string(m[1]))
		}
		return license.Normalize(names...)
	}
	return cmp.Or(declared(`(?m)^license(?:\.text)?\s*=\s*(?:\{\s*text\s*=\s*)?["']([^"'\n]+)`), declared(`["'](License ::[^"'\n]+)`))
}
