package rootfs

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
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

	held []io.Closer
}

// Close releases the image's files. It may be called more than once.
func (m *Image) Close() error {
	var errs []error
	for _, c := range slices.Backward(m.held) {
		errs = append(errs, c.Close())
	}
	m.held = nil
	return errors.Join(errs...)
}

// A Part is one read-only file system of an image.
type Part struct {
	Name   string `json:"name"`   // base, app, toolchain or agent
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

// A Step is one program that a build runs in a cell of its own. The cell has
// an empty, writable [AppDir] unless Parts holds an app.
type Step struct {
	Parts  []Part
	Launch Launch

	// Input, if not nil, is a tar stream that is unpacked into AppDir first.
	Input io.Reader
	// Proxy, if not nil, answers the HTTP requests sent to [ProxyAddr].
	Proxy http.Handler
	// Output, if not nil, is handed AppDir as a tar stream once the program has
	// succeeded. The stream comes from the cell, and so is hostile.
	Output func(tar io.Reader) error
}

// ProxyAddr is the loopback address, inside a build's cell, of [Step.Proxy].
const ProxyAddr = "127.0.0.1:4873"

// A Runner runs build steps in cells.
type Runner interface {
	// Run returns a [*StepError] if the program ran and failed. Any other error
	// is from Step.Output, the cell or the host.
	Run(ctx context.Context, step Step) error
}

// A StepError reports a build program that failed.
type StepError struct {
	Status string // how it ended, such as "exit status 1"
	Log    string // the end of what it printed: text from a cell
}

func (e *StepError) Error() string { return "the build step ended with " + e.Status }
