package pyfiles

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

// A Venv is a virtual environment, as the names of its files show it.
type Venv struct {
	files fs.FS
	// Python is the series of its interpreter, such as "3.12", if its layout tells.
	Python string
	// Packages are those that came from an index, less the installers themselves.
	Packages []Package
}

// A Package is one that is installed.
type Package struct {
	Name, Version string
	info          string // its .dist-info folder
}

// Pin returns the requirement for just this version.
func (p Package) Pin() string { return p.Name + "==" + p.Version }

var (
	infoName  = lazy.Regexp(`^([A-Za-z0-9][\w.]{0,99})-(\d[\w.!+]{0,63})\.dist-info$`)
	libraryOf = lazy.Regexp(`^lib/python(3\.\d+)/`)
)

// ReadVenv lists an environment. One that is not there is empty.
func ReadVenv(files fs.FS) Venv {
	venv := Venv{files: files}
	for _, pattern := range []string{"lib/python*/site-packages/*.dist-info", "Lib/site-packages/*.dist-info"} {
		infos, _ := fs.Glob(files, pattern) // fails only on a bad pattern
		for _, info := range infos {
			if m := libraryOf().FindStringSubmatch(info); m != nil {
				venv.Python = m[1]
			}
			m := infoName().FindStringSubmatch(path.Base(info))
			_, err := fs.Stat(files, info+"/direct_url.json")
			if m != nil && err != nil && !slices.Contains([]string{"pip", "uv"}, m[1]) {
				venv.Packages = append(venv.Packages, Package{m[1], m[2], info})
			}
		}
	}
	return venv
}

// ProviderOf returns the package that has installed a module.
func (v Venv) ProviderOf(module string) (Package, bool) {
	const maxRecord = 16 << 20
	stem := "\n" + strings.ReplaceAll(module, ".", "/")
	for _, p := range v.Packages {
		info, err := fs.Stat(v.files, p.info+"/RECORD")
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxRecord {
			continue
		}
		content, _ := fs.ReadFile(v.files, p.info+"/RECORD") // one that cannot be read lists nothing
		record := "\n" + string(content)
		if strings.Contains(record, stem+".py,") || strings.Contains(record, stem+"/__main__.py,") {
			return p, true
		}
	}
	return Package{}, false
}
