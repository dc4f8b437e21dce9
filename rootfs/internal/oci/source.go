package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/ref"

	"proofcell/internal/fault"

	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

const containerFile = "container.json"

// An imageTarget is a container image that holds the server.
type imageTarget struct{ Reference }

// NewSource returns the source of an image that holds the server.
func NewSource(r ref.Ref) (plugin.Source, error) {
	return imageTarget{ReferenceOf(r)}, nil
}

var errWithContainer = fault.Input("--with adds the host's programs only to the default base; put the program in the image")

func (t imageTarget) Fetch(ctx context.Context, env plugin.Env) (*plugin.Code, error) {
	switch {
	case env.Cells.Given != nil:
		return nil, fault.Input("an oci: target is its own base; leave out --base")
	case len(env.Options.With) > 0:
		return nil, errWithContainer
	}
	image, err := pull(ctx, env, t.Reference, env.Ref, env.Logins)
	if err != nil {
		return nil, err
	}
	c := &plugin.Code{Origin: registry.Origin{Digest: image.Digest, Published: image.Created, Integrity: "verified"}}
	if env.DigestOnly {
		return c, nil
	}
	// An image that is named by the digest of its index has been checked against that too.
	_, pinned, _ := strings.Cut(t.Pinned(), "@")
	if err := plugin.CheckListedHash(env.Options.Launcher.SHA256, c.Digest, pinned); err != nil {
		return nil, err
	}
	c.Name, c.Version = t.Name()

	// A cell can write only to the part at AppDir, which hides that folder of the base.
	label := "the " + part.AppDir + " of " + env.Ref
	c.Part, err = env.Store.Part(ctx, part.AppRole, label, []string{"container", image.Part.Digest}, func() (part.FileSet, error) {
		if !part.IsFolder(image.Files, part.AppDir[1:]) {
			return part.NewFileSet(), nil
		}
		return part.ReadSubtree(image.Files, part.AppDir[1:])
	})
	if err != nil {
		return nil, err
	}
	c.Ready = &plugin.Ready{Base: image.Part, Own: cmp.Or(image.Dir[1:], ".")}
	if !part.IsFolder(image.Files, c.Ready.Own) {
		c.Ready.Own = "."
		image.Dir = "/"
	}
	for _, hidden := range []string{"home/user", "workspace"} {
		if part.HasEntries(image.Files, hidden) {
			env.Log.Note("the cell's own /%s hides that of the image", hidden)
		}
	}
	c.Ready.Launches, err = launchesOf(image, env.Options.Command)
	return c, err
}

// launchesOf returns the user's command, or else the image's own and then its bare entrypoint.
func launchesOf(image *hostbase.Container, command []string) ([]part.Launch, error) {
	argv := command
	if len(argv) == 0 {
		argv = slices.Concat(image.Entrypoint, image.Cmd)
	}
	if len(argv) == 0 {
		return nil, fault.Input("the image has no entrypoint or command; say how to start it with --command")
	}
	program := image.LookPath(argv[0], image.Dir)
	if program == "" {
		return nil, fault.Input("the image has no program %.200q; say how to start it with --command", argv[0])
	}
	argv = slices.Concat([]string{program}, argv[1:])
	launches := []part.Launch{{Argv: argv, Dir: image.Dir, Env: image.Environment()}}
	if len(command) == 0 && len(image.Entrypoint) > 0 && len(image.Cmd) > 0 {
		entrypoint := slices.Clone(argv[:len(image.Entrypoint)])
		launches = append(launches, part.Launch{Argv: entrypoint, Dir: image.Dir, Env: image.Environment()})
	}
	return launches, nil
}

// UserBase returns the base that the user named.
func UserBase(ctx context.Context, env plugin.Env) (*hostbase.Container, error) {
	if len(env.Options.With) > 0 {
		return nil, errWithContainer
	}
	parsed, err := ref.Parse("oci:" + strings.TrimPrefix(env.Options.Base, "oci:"))
	if err != nil {
		return nil, fault.Input("--base: %w", err)
	}
	// The user chose the base, whoever chose the target, so their logins serve for it.
	base, err := pull(ctx, env, ReferenceOf(parsed), env.Options.Base, nil)
	if err == nil && part.HasEntries(base.Files, part.AppDir[1:]) {
		env.Log.Note("the target's %s hides that of the base", part.AppDir)
	}
	return base, err
}

// pull returns an image from the cache, and puts it there first if need be.
func pull(ctx context.Context, env plugin.Env, ref Reference, label string, logins *registry.LoginPolicy) (*hostbase.Container, error) {
	withheld := !ref.Local() && !logins.Allows(ref.Repository())
	if withheld {
		ref = ref.Anonymous()
	}
	c, err := loadContainer(ctx, env, ref, label, logins)
	if refused, ok := errors.AsType[*RefusedError](err); ok && withheld {
		err = fault.Input("%w", logins.Refused(registry.Refusal{Status: refused.Status, Host: refused.Host}))
	}
	if changed, ok := errors.AsType[*LayerError](err); ok {
		err = &part.IntegrityError{Want: changed.Want, Got: changed.Got}
	}
	if err != nil {
		return nil, fmt.Errorf("read the image %q: %w", label, part.Inert(err))
	}
	return c, nil
}

func loadContainer(ctx context.Context, env plugin.Env, ref Reference, label string, logins *registry.LoginPolicy) (*hostbase.Container, error) {
	var image *Image
	open := func() error {
		env.Log.Progress("looking up %s", label)
		scratch, err := env.Store.ScratchDir()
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
	dir, err := env.Store.Entry(ctx, part.BaseRole.Name, label, logins.CacheKey("container", key), func(dir string) error {
		if image == nil {
			if err := open(); err != nil {
				return err
			}
		}
		env.Log.Progress("unpacking %s", label)
		files, err := env.Store.Stacked(Limits, image.Unpack)
		if err != nil {
			return err
		}
		config := image.Config.Config
		c := hostbase.Container{Entrypoint: config.Entrypoint, Cmd: config.Cmd, Env: config.Env, Dir: path.Join("/", config.WorkingDir), Created: image.Config.Created.Time}
		return errors.Join(part.Write(ctx, dir, part.BaseRole, files), part.WriteJSON(filepath.Join(dir, containerFile), c), part.WriteJSON(filepath.Join(dir, digestFile), image.Digest))
	})
	if err != nil {
		return nil, err
	}
	c := new(hostbase.Container)
	if c.Part, err = part.Read(dir); err != nil {
		return nil, err
	}
	if c.Files, err = env.Store.Open(c.Part); err != nil {
		return nil, err
	}
	return c, errors.Join(part.ReadJSON(filepath.Join(dir, containerFile), c), part.ReadJSON(filepath.Join(dir, digestFile), &c.Digest))
}
