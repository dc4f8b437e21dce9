package rootfs

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"proofcell/internal/inert"
)

// The owners of files in a part. The server runs as ServerID, and owns the app.
const (
	RootID   = 0
	ServerID = 1000
)

// AppDir is where the app part is mounted. A cell lays a writable layer over it.
const AppDir = "/app"

// An Image is what a cell needs to run a target. Its files stay in the cache at
// least until Close.
type Image struct {
	Parts  []Part // the base, then the app
	Launch Launch

	Ref string // the target, as it was given
	// Name and Version are what the target calls itself, and so are hostile text.
	Name, Version string
	// Digest is "sha256:" and the hash of a package's archive, or of the names,
	// modes, links and contents that went in from a folder.
	Digest string
	// LeftOut names what a folder holds and the image does not.
	LeftOut []string

	// Alternatives start the target's other programs, the likeliest first.
	Alternatives []Launch
	// Records are what the [Watcher] returned for each step that ran code of the
	// target or its dependencies, in this build or in the one that was cached.
	Records []json.RawMessage
	// Notes say, each in one inert line, where the image is not what the target asked for.
	Notes []string

	Ecosystem      string    // "npm", "PyPI", "Go" or ""
	Own            string    // the folder of Files that holds the target's own files; "." for all
	Published      time.Time // of this version, if the registry says
	RuntimeVersion string    // such as "node 20.20.2"
	// Integrity is "verified" if the hash that a registry lists was checked, or else "".
	Integrity  string
	Provenance Provenance

	files  Part         // what Files returns
	readme string       // its name there
	logins *loginPolicy // of its build, which decides whose cache entries it shares

	holder
}

// Files returns the app, or the whole of an OCI target, until the image is closed.
// The result implements [fs.ReadLinkFS] and is safe for concurrent use. Its links
// never lead to the host.
func (m *Image) Files() (fs.FS, error) {
	files, err := m.open(m.files)
	if err != nil {
		return nil, err
	}
	return files, nil
}

// Close releases the image's files. It may be called more than once.
func (m *Image) Close() error { return m.close() }

func (m *Image) describe(name, version string) {
	const maxLength = 256
	m.Name, m.Version = inert.Clip(name, maxLength), inert.Clip(version, maxLength)
}

// A holder keeps files and cache entries open.
type holder struct {
	mu   sync.Mutex
	held []io.Closer
}

func (h *holder) hold(c io.Closer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held = append(h.held, c)
}

func (h *holder) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var errs []error
	for _, c := range slices.Backward(h.held) {
		errs = append(errs, c.Close())
	}
	h.held = nil
	return errors.Join(errs...)
}

// A Part is one read-only file system of an image.
type Part struct {
	Name   string `json:"name"`   // base, app, agent, or one of a build's tools
	Mount  string `json:"mount"`  // where a cell sees it; "/" for the base
	Digest string `json:"digest"` // "sha256:" and the hash of its names, modes, links and contents
	File   string `json:"-"`      // the EROFS file on the host
}

// A Launch says how to start a program inside a cell.
type Launch struct {
	Argv []string `json:"argv"`
	Dir  string   `json:"dir"`
	Env  []string `json:"env,omitempty"` // K=V, PATH among them
}
