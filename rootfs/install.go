package rootfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"proofcell/internal/archive"
	"proofcell/internal/excerpt"
)

// An installation is one run of a package client in a cell.
type installation struct {
	language *language
	input    fileSet
	launch   Launch
	proxy    *proxy
	// finish, if not nil, amends what the client left in the app's folder.
	finish func(app fileSet)
}

// installed returns the cached app of c with its dependencies. If there is none,
// it tries the installations that plan returns, in order, until one succeeds.
func (j *job) installed(ctx context.Context, c *code, l *language, registries string, plan func(*interpreter) ([]installation, error)) (Part, error) {
	i, err := j.interpreter(ctx, l)
	if err != nil {
		return Part{}, err
	}
	// Compiled dependencies are for one runtime.
	key := []string{"installed", c.digest, c.name, string(i.Stamp), registries}
	dir, err := j.image.entry(ctx, j.Cache, appRole.name, j.image.Ref+" with its dependencies", key, func(dir string) error {
		attempts, err := plan(i)
		for _, attempt := range attempts {
			if err = j.install(ctx, dir, i, attempt); !errors.As(err, new(*StepError)) {
				break
			}
		}
		return err
	})
	if step, ok := errors.AsType[*StepError](err); ok {
		return Part{}, fmt.Errorf("install the dependencies: %w%s", err, excerpt.End(step.Log, 15))
	}
	if err != nil {
		return Part{}, fmt.Errorf("install the dependencies: %w", err)
	}
	return readPart(dir)
}

// install runs in, and stores its outcome as a part in dir.
func (j *job) install(ctx context.Context, dir string, i *interpreter, in installation) error {
	if j.Runner == nil {
		return errors.New("there is no cell to do it in")
	}
	base, err := j.base(ctx)
	if err != nil {
		return err
	}
	toolchain, err := j.toolchain(ctx, in.language, i)
	if err != nil {
		return err
	}
	scratch, err := j.Cache.Scratch()
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()

	j.progress("installing the dependencies of %s", j.image.Ref)
	input, feed := io.Pipe()
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		feed.CloseWithError(in.input.writeTar(feed))
	}()
	in.launch.Env = append(in.launch.Env, "PATH="+strings.Join(systemPath, ":"))
	err = j.Runner.Run(ctx, Step{
		Parts: []Part{base, toolchain}, Launch: in.launch, Input: input, Proxy: in.proxy,
		Output: func(tar io.Reader) error { return archive.Untar(scratch.Dir, tar, appLimits) },
	})
	_ = input.Close()
	<-fed
	// A client drops an optional package that it cannot get, and still succeeds.
	if outage := in.proxy.close(); outage != nil && ctx.Err() == nil {
		return outage
	}
	if err != nil {
		return err
	}

	root, err := os.OpenRoot(scratch.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	app, err := readFileSet(root.FS(), nil)
	if err != nil {
		return inertError{err}
	}
	if in.finish != nil {
		in.finish(app)
	}
	return writePart(ctx, dir, appRole, app)
}

// toolchain returns the part that holds an interpreter's package client.
func (j *job) toolchain(ctx context.Context, l *language, i *interpreter) (Part, error) {
	host, name, err := l.client(i)
	if err != nil {
		return Part{}, err
	}
	key := []string{stamp(host, filepath.Join(host, "package.json"), filepath.Join(host, "__init__.py"))}
	return j.image.part(ctx, j.Cache, toolchainRole, fmt.Sprintf("%s for %s %s", path.Base(name), l.program, i.Version), key, func() (fileSet, error) {
		a := newAssembly(newFileSet())
		moved := relocate(i.Prefix, toolchainDir)
		var err error
		switch {
		case name == pipWheel:
			err = a.addFile(host, "/"+name, relocation{})
		case filepath.Base(filepath.Dir(host)) == "nodejs": // Debian keeps npm's modules beside it
			err = a.addTree(filepath.Dir(host), "/"+path.Dir(name), moved, []string{"npm/npmrc"})
		default:
			err = a.addTree(host, "/"+name, moved, []string{"npmrc", ".npmrc", "docs", "man"})
		}
		return a.files, err
	})
}
