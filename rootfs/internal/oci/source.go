package oci

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"proofcell/internal/ref"

	"proofcell/internal/fault"

	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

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
	key := []string{"container", image.Part.Digest}
	app, err := env.Store.Part(ctx, part.AppRole, label, key, func() (part.FileSet, error) {
		if !part.IsFolder(image.Files, part.AppDir[1:]) {
			return part.NewFileSet(), nil
		}
		return part.ReadSubtree(image.Files, part.AppDir[1:])
	})
	if err != nil {
		return nil, err
	}
	c.Ready = &plugin.Layout{Base: image.Part, App: app, HoldsOwn: image.Part, OwnDir: cmp.Or(image.Dir[1:], ".")}
	if !part.IsFolder(image.Files, c.Ready.OwnDir) {
		c.Ready.OwnDir = "."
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
