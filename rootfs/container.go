package rootfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/oci"
)

const containerFile = "container.json"

// A container is an OCI image, stored as a base.
type container struct {
	Entrypoint, Cmd, Env []string
	Dir                  string
	Created              time.Time

	digest string
	part   Part
	files  fs.FS
}

// An imageTarget is a container image that holds the server.
type imageTarget struct{ oci.Reference }

func parseOCI(ref string) (source, error) {
	text, ok := strings.CutPrefix(ref, "oci:")
	if !ok {
		return nil, nil
	}
	parsed, err := oci.Parse(text)
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	return imageTarget{parsed}, nil
}

var errWithContainer = fault.Input("--with adds the host's programs only to the default base; put the program in the image")

func (t imageTarget) build(ctx context.Context, j *job) error {
	switch {
	case j.given != nil:
		return fault.Input("an oci: target is its own base; leave out --base")
	case len(j.options.With) > 0:
		return errWithContainer
	}
	m := j.image
	c, err := j.container(ctx, t.Reference, m.Ref, j.logins)
	if err != nil {
		return err
	}
	if m.Digest = c.digest; j.digestOnly {
		return nil
	}
	// An image that is named by the digest of its index has been checked against that too.
	_, pinned, _ := strings.Cut(t.Pinned(), "@")
	if err := checkListedHash(j.options.Launcher.SHA256, c.digest, pinned); err != nil {
		return err
	}
	// A cell can write only to the part at AppDir, which hides that folder of the base.
	app, err := m.part(ctx, j.Cache, appRole, "the "+AppDir+" of "+m.Ref, []string{"container", c.part.Digest}, func() (fileSet, error) {
		if !isFolder(c.files, AppDir[1:]) {
			return newFileSet(), nil
		}
		return readSubtree(c.files, AppDir[1:])
	})
	if err != nil {
		return err
	}
	m.describe(t.Name())
	m.Parts, m.files, m.Published, m.Integrity = []Part{c.part, app}, c.part, c.Created, "verified"
	m.Own = cmp.Or(c.Dir[1:], ".")
	if !isFolder(c.files, m.Own) {
		m.Own, c.Dir = ".", "/"
	}
	m.readme = findReadme(c.files, m.Own)
	for _, hidden := range []string{"home/user", "workspace"} {
		if hasEntries(c.files, hidden) {
			j.note("the cell's own /%s hides that of the image", hidden)
		}
	}

	argv := j.options.Command
	if len(argv) == 0 {
		argv = slices.Concat(c.Entrypoint, c.Cmd)
	}
	if len(argv) == 0 {
		return fault.Input("the image has no entrypoint or command; say how to start it with --command")
	}
	program := c.lookPath(argv[0], c.Dir)
	if program == "" {
		return fault.Input("the image has no program %.200q; say how to start it with --command", argv[0])
	}
	m.Launch = Launch{Argv: slices.Concat([]string{program}, argv[1:]), Dir: c.Dir, Env: c.env()}
	if n := len(c.Entrypoint); len(j.options.Command) == 0 && n > 0 && len(c.Cmd) > 0 {
		m.Alternatives = []Launch{{Argv: slices.Clone(m.Launch.Argv[:n]), Dir: c.Dir, Env: c.env()}}
	}
	return nil
}

// useBase takes the base that the user named.
func (j *job) useBase(ctx context.Context) error {
	if len(j.options.With) > 0 {
		return errWithContainer
	}
	ref, err := oci.Parse(strings.TrimPrefix(j.options.Base, "oci:"))
	if err != nil {
		return fault.Input("--base: %w", err)
	}
	// The user chose the base, whoever chose the target, so their logins serve for it.
	if j.given, err = j.container(ctx, ref, j.options.Base, nil); err == nil && hasEntries(j.given.files, AppDir[1:]) {
		j.note("the target's %s hides that of the base", AppDir)
	}
	return err
}

// container returns an image from the cache, and puts it there first if need be.
func (j *job) container(ctx context.Context, ref oci.Reference, label string, logins *loginPolicy) (*container, error) {
	withheld := !ref.Local() && !logins.allows(ref.Repository())
	if withheld {
		ref = ref.Anonymous()
	}
	c, err := j.loadContainer(ctx, ref, label, logins)
	if refused, ok := errors.AsType[*oci.RefusedError](err); ok && withheld {
		err = fault.Input("%w", logins.refused(refusal{refused.Status, refused.Host}))
	}
	if changed, ok := errors.AsType[*oci.LayerError](err); ok {
		err = &IntegrityError{Want: changed.Want, Got: changed.Got}
	}
	if err != nil {
		return nil, fmt.Errorf("read the image %q: %w", label, inertError{err})
	}
	return c, nil
}

func (j *job) loadContainer(ctx context.Context, ref oci.Reference, label string, logins *loginPolicy) (*container, error) {
	var image *oci.Image
	open := func() error {
		j.progress("looking up %s", label)
		scratch, err := j.scratchDir()
		if err == nil {
			image, err = ref.Open(ctx, scratch)
		}
		return err
	}
	key := ref.Pinned()
	if key == "" {
		if err := open(); err != nil {
			return nil, err
		}
		key = image.Digest
	}
	const digestFile = "digest.json"
	// The key names the policy again, since the base and the target of one build may differ in it.
	dir, err := j.image.entry(ctx, j.Cache, baseRole.name, label, logins.cacheKey("container", key), func(dir string) error {
		if image == nil {
			if err := open(); err != nil {
				return err
			}
		}
		j.progress("unpacking %s", label)
		files, err := j.stacked(oci.Limits, image.Unpack)
		if err != nil {
			return err
		}
		config := image.Config.Config
		c := container{Entrypoint: config.Entrypoint, Cmd: config.Cmd, Env: config.Env, Dir: path.Join("/", config.WorkingDir), Created: image.Config.Created.Time}
		return errors.Join(writePart(ctx, dir, baseRole, files), writeJSON(filepath.Join(dir, containerFile), c), writeJSON(filepath.Join(dir, digestFile), image.Digest))
	})
	if err != nil {
		return nil, err
	}
	c := new(container)
	if c.part, err = readPart(dir); err != nil {
		return nil, err
	}
	if c.files, err = j.image.open(c.part); err != nil {
		return nil, err
	}
	return c, errors.Join(readJSON(filepath.Join(dir, containerFile), c), readJSON(filepath.Join(dir, digestFile), &c.digest))
}

// path returns the folders of the image's PATH.
func (c *container) path() []string {
	for _, variable := range slices.Backward(c.Env) {
		if list, ok := strings.CutPrefix(variable, "PATH="); ok {
			return strings.Split(list, ":")
		}
	}
	return []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
}

// env returns the image's variables. HOME is the cell's, where the decoys are.
func (c *container) env() []string {
	env := slices.DeleteFunc(slices.Clone(c.Env), func(variable string) bool {
		name, _, ok := strings.Cut(variable, "=")
		return !ok || name == "HOME" || name == "PATH"
	})
	return append(env, "PATH="+strings.Join(c.path(), ":"))
}

// lookPath returns the absolute path of the program that a name starts from dir, or "".
func (c *container) lookPath(program, dir string) string {
	dirs := c.path()
	if path.IsAbs(program) {
		dirs = []string{"/"}
	} else if strings.Contains(program, "/") {
		dirs = []string{dir}
	}
	for _, dir := range dirs {
		if name := path.Join("/", dir, program); isFile(c.files, name[1:]) {
			return name
		}
	}
	return ""
}
