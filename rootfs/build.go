package rootfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"

	"proofcell/internal/cache"
	"proofcell/internal/egress"
	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/internal/launcher"
)

// A Builder makes images. It is safe for concurrent use if its fields are.
type Builder struct {
	Cache *cache.Store
	// Runner is used only when something has to be downloaded or installed.
	Runner Runner
	// Watcher is used only when code of the target or its dependencies has to run.
	Watcher Watcher
	// Progress, if not nil, is told of each slow step, in one inert line.
	Progress func(string)
	// Network, if not nil, is where the hosts in AllowHosts are dialled from.
	Network egress.Network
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
	// Launcher is how the user's own launcher would install the target.
	Launcher launcher.Settings
	// Untrusted says that a stranger chose the target, so that the user's logins are used neither
	// for it nor for its dependencies, and the cache gives it nothing that they fetched.
	Untrusted bool
}

// A job is one call of Build.
type job struct {
	*Builder
	options    Options
	allowed    []egress.Host
	logins     *loginPolicy // nil for the user's own target
	image      *Image
	needs      needs
	given      *container // the base, if it is not the host's
	python     *pythonSettings
	history    history
	scratch    holder // what lasts until Build returns
	digestOnly bool
}

// Build returns the image of target, which the caller must close. An error is an
// input fault if the target or an option is wrong, and a [*BuildError] if the
// target would not install or build.
func (b *Builder) Build(ctx context.Context, target Target, options Options) (*Image, error) {
	return b.build(ctx, target, &job{Builder: b, options: options})
}

// Digest returns the Digest that target's image would have. It installs nothing.
func (b *Builder) Digest(ctx context.Context, target Target) (string, error) {
	image, err := b.build(ctx, target, &job{Builder: b, digestOnly: true})
	if err != nil {
		return "", err
	}
	return image.Digest, image.Close()
}

func (b *Builder) build(ctx context.Context, target Target, j *job) (*Image, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("an image is assembled from a Linux host's files; run proofcell in Lima or WSL2")
	}
	if target.source == nil {
		return nil, errors.New("build an image: the target is not from ParseTarget")
	}
	j.image = &Image{Ref: target.ref}
	defer func() { _ = j.scratch.close() }()
	err := j.readOptions(ctx)
	if err == nil {
		err = target.source.build(ctx, j)
	}
	if err != nil {
		_ = j.image.Close()
		return nil, j.logins.explain(err)
	}
	j.image.Records, j.image.Notes = j.history.Records, j.history.Notes
	return j.image, nil
}

func (j *job) readOptions(ctx context.Context) error {
	o := j.options
	if o.Untrusted {
		logins, err := strangersPolicy()
		if err != nil {
			return err
		}
		j.logins = logins
		j.image.logins = logins
	}
	for _, text := range o.AllowHosts {
		host, err := egress.ParseHost(text)
		if err != nil {
			return fault.Input("--allow-host: %w", err)
		}
		j.allowed = append(j.allowed, host)
	}
	if _, err := semver.NewConstraint(o.Runtime); o.Runtime != "" && err != nil {
		return fault.Input("%q is not a range of a runtime's versions, such as >=22", o.Runtime)
	}
	if o.Base != "" {
		return j.useBase(ctx)
	}
	for _, program := range o.With {
		if err := j.needs.addProgram(program); err != nil {
			return err
		}
	}
	return nil
}

// buildCode makes the image of a target's code.
func (j *job) buildCode(ctx context.Context, c *code) (err error) {
	if j.digestOnly {
		j.image.Digest = c.Digest
		return nil
	}
	if err := checkListedHash(j.options.Launcher.SHA256, c.Digest); err != nil {
		return err
	}
	if c.files, err = j.image.open(c.part); err != nil {
		return err
	}
	m := j.image
	p, err := recognise(c, j.options)
	if err != nil {
		return fmt.Errorf("%s: %w", inert.Line(m.Ref), err)
	}
	m.describe(cmp.Or(c.name, p.name, c.folder), cmp.Or(c.version, p.version, c.revision))
	m.Digest, m.LeftOut, m.Ecosystem = c.Digest, c.leftOut, p.ecosystem
	m.Published, m.Integrity, m.Provenance = c.Published, c.Integrity, c.provenance
	if err := j.chooseRuntime(ctx, p); err != nil {
		return err
	}

	app := c.part
	if p.install != nil {
		app, err = p.install(ctx, j)
	}
	if err == nil {
		err = j.assembleImage(ctx, p, app)
	}
	if err != nil && (len(j.history.Records) > 0 || errors.As(err, new(*StepError))) {
		return &BuildError{Name: m.Name, Version: m.Version, Digest: m.Digest, Integrity: m.Integrity, Provenance: m.Provenance, Records: j.history.Records, Err: err}
	}
	return err
}

// assembleImage finds what starts an installed project, and puts a base under it.
func (j *job) assembleImage(ctx context.Context, p *project, app Part) error {
	m := j.image
	files, err := m.open(app)
	if err != nil {
		return err
	}
	own, err := fs.Sub(files, inApp(p.dir))
	if err != nil {
		return err
	}
	programs, err := p.programs(own, j.options)
	if err != nil {
		return fmt.Errorf("%s: %w", inert.Line(m.Ref), err)
	}
	if m.Launch, err = j.resolve(files, p, programs[0].argv); err != nil {
		return err
	}
	base, err := j.base(ctx)
	if err != nil {
		return err
	}
	system, err := m.open(base)
	if err != nil {
		return err
	}
	if err := j.locate(system, &m.Launch); err != nil {
		return err
	}
	for _, other := range programs[1:] {
		if launch, err := j.resolve(files, p, other.argv); err == nil && j.locate(system, &launch) == nil {
			m.Alternatives = append(m.Alternatives, launch)
		}
	}
	m.Parts, m.files, m.Own = []Part{base, app}, app, inApp(cmp.Or(p.own, p.dir))
	m.readme = findReadme(files, m.Own)
	return nil
}

// inApp returns the name, in the app's files, of a path under AppDir.
func inApp(name string) string { return path.Clean("./" + name[len(AppDir):]) }

func (j *job) progress(format string, args ...any) {
	if j.Progress != nil {
		j.Progress(inert.Line(fmt.Sprintf(format, args...)))
	}
}

func (j *job) note(format string, args ...any) {
	const maxNotes, maxLength = 32, 400
	note := inert.Line(inert.Clip(fmt.Sprintf(format, args...), maxLength))
	if len(j.history.Notes) >= maxNotes && !slices.Contains(j.history.Notes, note) {
		note = "further notes on the build were left out"
	}
	if !slices.Contains(j.history.Notes, note) {
		j.history.Notes = append(j.history.Notes, note)
	}
}

// scratchDir returns an empty folder that lasts until Build returns.
func (j *job) scratchDir() (string, error) {
	entry, err := j.Cache.Scratch()
	if err != nil {
		return "", err
	}
	j.scratch.hold(entry)
	return entry.Dir, nil
}
