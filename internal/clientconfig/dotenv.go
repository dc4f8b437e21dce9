package clientconfig

import (
	"errors"
	"os"
	"path/filepath"

	"proofcell/internal/lazy"
	"proofcell/internal/textfile"
	"proofcell/internal/words"
)

// A folder's .env stays out of its image, since it holds secrets. A server that loads it
// by itself would so be audited under other settings, unless it gets them as variables.

// dotenvLoader matches the libraries and calls that load a .env, in a manifest or in code.
var dotenvLoader = lazy.Regexp(`(?i)dotenv|pydantic[-_]settings|python-decouple|loadEnvFile|--env-file`)

// Folder returns the entry of a folder that the user names as the target.
// Its Env has the settings of the folder's own .env, if the server loads that.
// A variable whose name is in given is left out, since no loader replaces one that is set.
func Folder(dir string, given []string) Entry {
	m := &mapping{out: Entry{Target: dir, Local: true}}
	err := m.loadOwnEnvFile()
	for _, name := range given {
		m.unset(name)
	}
	return m.finish(err)
}

// loadOwnEnvFile sets the variables of a local target's .env, if its server loads that.
func (m *mapping) loadOwnEnvFile() error {
	if !m.out.Local {
		return nil
	}
	dir, err := filepath.Abs(m.out.Target)
	if err != nil {
		return err
	}
	dir = realPath(dir)
	file := realPath(filepath.Join(dir, ".env"))
	if !isFile(file) || !loadsDotenv(dir) {
		return nil
	}
	if !isInside(file, dir) {
		return errors.New("its server loads a .env that is a link out of its folder, so it is not read: put a copy in its place")
	}
	text, err := readVariables(file)
	if err != nil {
		return err
	}
	m.note("The settings of the folder's .env were given as variables, since the server loads that file.")
	return m.setDefaults(text)
}

// loadsDotenv reports whether a manifest or script at the top of dir, or in its src, names a loader of .env.
func loadsDotenv(dir string) bool {
	const maxSource = 1 << 20
	for _, folder := range []string{dir, filepath.Join(dir, "src")} {
		entries, _ := os.ReadDir(folder) // a folder that is not there has none
		for _, entry := range entries {
			name := entry.Name()
			isSource := words.EndsIn(name, nodeScripts+" "+pythonScripts) || words.Among(name, nodeManifests+" "+pythonManifests+" go.mod")
			if !isSource || !entry.Type().IsRegular() {
				continue
			}
			text, err := textfile.Read(filepath.Join(folder, name), maxSource)
			if err == nil && dotenvLoader().Match(text) {
				return true
			}
		}
	}
	return false
}
