package rootfs

import (
	"io/fs"
	"path"
	"strings"
)

const maxReadme = 256 << 10

// Readme returns the start of the target's README, or "". It is hostile text.
func (m *Image) Readme() string {
	files, err := m.open(m.files)
	if err != nil || m.readme == "" {
		return ""
	}
	content, _ := readHead(files, m.readme, maxReadme)
	text := strings.ToValidUTF8(string(content), "")
	if name := path.Base(m.readme); name == "METADATA" || name == "PKG-INFO" {
		_, text, _ = strings.Cut(strings.ReplaceAll(text, "\r\n", "\n"), "\n\n")
	}
	return text
}

// findReadme returns the name of the README in dir, or "".
func findReadme(files fs.FS, dir string) string {
	if name := metadataFile(files, dir); name != "" {
		return name
	}
	found := filesIn(files, dir, func(name string) bool { return strings.HasPrefix(strings.ToLower(path.Base(name)), "readme") })
	for _, name := range found {
		if strings.EqualFold(path.Base(name), "readme.md") {
			return name
		}
	}
	return firstFile(files, found...)
}
