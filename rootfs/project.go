package rootfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"proofcell/internal/fault"
)

// projectKinds each return nil, nil for code that is not of their kind. Where
// several fit, those with a manifest come first, and otherwise this order holds.
var projectKinds = []func(*code) (*project, error){
	binaryProject,
	nodeProject,
	pythonProject,
}

// A project is one way to understand a target's code.
type project struct {
	name, version string
	manifest      bool // whether the code declares itself to be one

	language *language // nil if it needs no runtime
	versions string    // the range of the runtime's versions that it accepts

	dir  string   // its own folder in the cell
	bins []string // the folders of its dependencies' programs
	env  []string

	// install returns the app with its dependencies. It is nil if there are none.
	install func(context.Context, *job) (Part, error)
	// start returns the command that starts it, or says why there is none.
	start func() ([]string, error)
}

// recognise returns the project in c and what starts it: command, if that is given.
func recognise(c *code, command []string) (*project, []string, error) {
	var declared, others []*project
	for _, kind := range projectKinds {
		p, err := kind(c)
		switch {
		case err != nil:
			return nil, nil, fault.Input("%w", inertError{err})
		case p != nil && p.manifest:
			declared = append(declared, p)
		case p != nil:
			others = append(others, p)
		}
	}
	projects := slices.Concat(declared, others)

	if len(command) > 0 {
		if language := commandLanguage(c.files, command[0]); language != nil {
			if i := slices.IndexFunc(projects, func(p *project) bool { return p.language == language }); i >= 0 {
				return projects[i], command, nil
			}
		}
		if len(declared) > 0 {
			return declared[0], command, nil
		}
		return &project{dir: AppDir}, command, nil
	}

	reason := errors.New("it holds no package.json, Python program or Linux executable")
	for i, p := range projects {
		argv, err := p.start()
		if err == nil {
			return p, argv, nil
		}
		if i == 0 {
			reason = err
		}
		if i+1 == len(declared) {
			break // a stray script is not what a manifest describes
		}
	}
	return nil, nil, fault.Input("%w; say how to start it with --command", inertError{reason})
}

// maxText bounds a manifest or lock file.
const maxText = 32 << 20

// readText returns a text file of a target, without any byte order mark.
func readText(files fs.FS, name string) ([]byte, error) {
	if !isFile(files, name) {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	content, err := readHead(files, name, maxText+1)
	if len(content) > maxText {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", name, maxText)
	}
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

func readHead(files fs.FS, name string, n int64) ([]byte, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, n))
}

func isFile(files fs.FS, name string) bool {
	if !fs.ValidPath(name) {
		return false
	}
	info, err := fs.Stat(files, name)
	return err == nil && info.Mode().IsRegular()
}

// firstFile returns the first of names that is a file, or "".
func firstFile(files fs.FS, names ...string) string {
	for _, name := range names {
		if name = path.Clean(name); isFile(files, name) {
			return name
		}
	}
	return ""
}

// filesIn returns the regular files right in dir that match.
func filesIn(files fs.FS, dir string, match func(name string) bool) []string {
	entries, _ := fs.ReadDir(files, dir) // a folder that is not there has none
	var names []string
	for _, e := range entries {
		if name := path.Join(dir, e.Name()); e.Type().IsRegular() && match(name) {
			names = append(names, name)
		}
	}
	return names
}
