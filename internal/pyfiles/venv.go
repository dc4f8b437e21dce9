package pyfiles

import (
	"encoding/json"
	"io/fs"
	"path"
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
	// Direct has the address of each that came from a repository, an archive or a folder, by its name.
	Direct map[string]string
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
	venv := Venv{files: files, Direct: map[string]string{}}
	for _, pattern := range []string{"lib/python*/site-packages/*.dist-info", "Lib/site-packages/*.dist-info"} {
		infos, _ := fs.Glob(files, pattern) // fails only on a bad pattern
		for _, info := range infos {
			if m := libraryOf().FindStringSubmatch(info); m != nil {
				venv.Python = m[1]
			}
			m := infoName().FindStringSubmatch(path.Base(info))
			if m == nil || m[1] == "pip" || m[1] == "uv" {
				continue
			}
			content, isDirect := venv.read(info + "/direct_url.json")
			var origin struct{ URL string }
			if !isDirect {
				venv.Packages = append(venv.Packages, Package{m[1], m[2], info})
			} else if json.Unmarshal(content, &origin) == nil {
				venv.Direct[m[1]] = origin.URL
			}
		}
	}
	return venv
}

// read returns a regular file of the environment, and whether there is one.
func (v Venv) read(name string) ([]byte, bool) {
	const maxRecord = 16 << 20
	info, err := fs.Stat(v.files, name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxRecord {
		return nil, false
	}
	content, _ := fs.ReadFile(v.files, name) // one that cannot be read says nothing
	return content, true
}

// ProviderOf returns the package that has installed a module.
func (v Venv) ProviderOf(module string) (Package, bool) {
	stem := "\n" + strings.ReplaceAll(module, ".", "/")
	for _, p := range v.Packages {
		content, _ := v.read(p.info + "/RECORD")
		record := "\n" + string(content)
		if strings.Contains(record, stem+".py,") || strings.Contains(record, stem+"/__main__.py,") {
			return p, true
		}
	}
	return Package{}, false
}
