package scan

import (
	"cmp"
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
