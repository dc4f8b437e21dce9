package rootfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"proofcell/internal/cache"
	"proofcell/internal/inert"
)

// A Builder makes images. It is safe for concurrent use if its fields are.
type Builder struct {
	Cache *cache.Store
	// Runner is used only when dependencies have to be installed.
	Runner Runner
	// Watcher is used only when code of the target or its dependencies has to run.
	Watcher Watcher
	// Progress, if not nil, is told of each slow step, in one inert line.
	Progress func(string)
}

// Options adjust an image.
type Options struct {
	// With lists host programs to add, by path or by name on PATH.
	With []string
	// Command, if not empty, starts the server from its own folder.
	Command []string
	// Base, if not empty, is an OCI reference, layout or saved archive to use in
	// place of the base that is assembled from the host.
	Base string
	// AllowHosts lists, as NAME[:PORT], the hosts beyond the user's registries
	// that dependencies may come from.
	AllowHosts []string
	// Bin, if not empty, names the one of the package's programs to start.
	Bin string
	// Requires lists more PyPI requirements to install.
	Requires []string
	// Runtime, if not empty, is a range such as ">=22" that the version of Node or
	// Python must be in. It takes the place of the range that the target declares.
	Runtime string
	// Before, if set, leaves out the dependencies that were published later.
	Before time.Time
}

// A job is one call of Build.
type job struct {
	*Builder
	image *Image
	needs needs
}

// Build returns the image of target, which the caller must close. An error is an
// input fault if the target or an option is wrong, and wraps a [*StepError] if
// the dependencies would not install.
func (b *Builder) Build(ctx context.Context, target Target, options Options) (*Image, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("an image is assembled from a Linux host's files; run proofcell in Lima or WSL2")
	}
	if target.source == nil {
		return nil, errors.New("build an image: the target is not from ParseTarget")
	}
	j := &job{Builder: b, image: &Image{Ref: target.ref}}
	if err := j.build(ctx, target, options); err != nil {
		_ = j.image.Close()
		return nil, err
	}
	return j.image, nil
}

func (j *job) build(ctx context.Context, target Target, options Options) error {
	for _, program := range options.With {
		if err := j.needs.addProgram(program); err != nil {
			return err
		}
	}
	code, err := target.source.fetch(ctx, j)
	if err != nil {
		return err
	}
	if code.files, err = j.image.open(code.part); err != nil {
		return err
	}
	project, argv, err := recognise(code, options.Command)
	if err != nil {
		return fmt.Errorf("%s: %w", inert.Line(target.ref), err)
	}
	if len(options.Command) > 0 {
		j.needs.addCommand(argv[0])
	}
	if project.language != nil {
		j.needs.addLanguage(project.language, "", project.versions)
	}

	app := code.part
	if project.install != nil {
		if app, err = project.install(ctx, j); err != nil {
			return err
		}
	}
	launch, err := j.resolve(app, project, argv)
	if err != nil {
		return err
	}
	base, err := j.base(ctx)
	if err != nil {
		return err
	}
	if launch.Argv[0], err = j.locate(base, launch.Argv[0]); err != nil {
		return err
	}

	const maxName = 256
	m := j.image
	m.Parts, m.Launch, m.Digest, m.LeftOut = []Part{base, app}, launch, code.digest, code.leftOut
	m.Name = inert.Clip(cmp.Or(code.name, project.name, code.folder), maxName)
	m.Version = inert.Clip(cmp.Or(code.version, project.version), maxName)
	m.files, m.Own = app, cmp.Or(strings.TrimPrefix(strings.TrimPrefix(project.dir, AppDir), "/"), ".")
	files, err := m.open(app)
	if err != nil {
		return err
	}
	m.readme = findReadme(files, m.Own)
	return nil
}

func (j *job) progress(format string, args ...any) {
	if j.Progress != nil {
		j.Progress(inert.Line(fmt.Sprintf(format, args...)))
	}
}
