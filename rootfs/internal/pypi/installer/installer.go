// Package installer runs uv or pip in a cell, with the settings that the user's launcher would give it.
package installer

import (
	"context"
	"os"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/config"
)

// A Need is what a target's own files say about the installer.
type Need int

// The needs, from none to the strictest.
const (
	Either     Need = iota
	PrefersPip      // a requirements.txt
	NeedsUV         // a lock file, uv's own settings or a script's metadata
)

// An Installer is uv or pip, with the settings that the user's launcher would run it with.
type Installer struct {
	user     settings
	isUV     bool
	optional bool // whether pip would do, if there is no uv
	options  launcher.PythonOptions
	config   config.Table // uv's
	// own are the indexes of the user's settings for this installer. One of them is the default.
	own       []config.Index
	findLinks []string
	ownTorch  bool // whether it takes the packages of PyTorch from an index of their own
}

// Choose returns the installer that the user's launcher would use.
func Choose(ctx context.Context, env plugin.Env, need Need) (Installer, error) {
	user, err := loadSettings(ctx, env)
	if err != nil {
		return Installer{}, err
	}
	entry := env.Options.Launcher.Python
	isUV := true
	switch entry.Program {
	case launcher.UVX, launcher.UVRun:
	case launcher.Pipx:
		isUV, err = pipxUsesUV(ctx, env.Store.Cache, entry)
		entry = withCooldown(entry, os.Getenv("PIPX_COOLDOWN"))
	case launcher.Interpreter:
		isUV = need == NeedsUV
	default:
		// With no launcher named, it is the one that the user has set up.
		uv := user.uv
		hasUV := len(uv.config)+len(uv.options)+len(uv.files)+len(uv.torchBackend)+len(entry.UV) > 0
		hasPip := len(user.pip.Indexes) != 1 || len(user.pip.Constraints)+len(user.pip.Options) > 0
		isUV = need == NeedsUV || need == Either && (hasUV || !hasPip)
	}
	if err != nil {
		return Installer{}, err
	}
	if isUV {
		return newUV(user, entry, need)
	}
	return newPip(user, entry)
}

// withCooldown adds the days for which the user's pipx passes over new files.
func withCooldown(entry launcher.Python, days string) launcher.Python {
	if days != "" && days != "0" {
		entry.UV = entry.UV.Over(launcher.PythonOptions{"--exclude-newer=P" + days + "D"})
		entry.Pip = entry.Pip.Over(launcher.PythonOptions{"--uploaded-prior-to=P" + days + "D"})
	}
	return entry
}

func newPip(user settings, entry launcher.Python) (Installer, error) {
	pip := user.pip
	if len(pip.Indexes) == 0 {
		return Installer{}, fault.Input("pip's setting no-index leaves no registry to install from")
	}
	constraints, err := hostRequirements("--constraint", pip.Constraints)
	if err != nil {
		return Installer{}, err
	}
	options := slices.Concat(constraints, pip.Options, launcher.PythonOptions{"--index-url=" + pip.Indexes[0]})
	for _, address := range pip.Indexes[1:] {
		options = append(options, "--extra-index-url="+address)
	}
	return Installer{user: user, options: options, own: pip.indexes(), findLinks: pip.FindLinks}.with(entry.Pip)
}

func newUV(user settings, entry launcher.Python, need Need) (Installer, error) {
	uv := user.uv
	x := Installer{user: user, isUV: true, options: uv.options, config: uv.config.Clone(), findLinks: uv.findLinks}
	if x.config["no-index"] == true {
		return x, fault.Input("uv's setting no-index leaves no registry to install from")
	}
	if x.config["proxy-index"] != nil {
		return x, Mismatch("name the proxy as your default index instead",
			"the proxy-index of your uv settings may change what is installed, and cannot be followed here")
	}
	if entry.Program != launcher.UVRun && need != NeedsUV { // uv run heeds neither
		x.options = slices.Concat(x.options, uv.files)
		x.ownTorch = uv.torchBackend != ""
	}
	isNamed := entry.Program != "" && entry.Program != launcher.Interpreter
	hasIndex := slices.ContainsFunc(uv.indexes(), func(index config.Index) bool { return !index.Explicit })
	if !isNamed && !hasIndex && len(user.pip.Indexes) > 0 {
		// Nothing says that this user runs uv, so the indexes are those that they do use.
		x.config["index-url"] = user.pip.Indexes[0]
		extra := []any{}
		for _, address := range user.pip.Indexes[1:] {
			extra = append(extra, address)
		}
		x.config["extra-index-url"] = extra
		x.findLinks = slices.Concat(x.findLinks, user.pip.FindLinks)
		x.optional = need != NeedsUV && !x.Steers() && !x.ownTorch && len(entry.UV) == 0
	}
	if x.config["index-url"] == nil {
		x.config["index-url"] = user.pip.Public
	}
	x.own = uvIndexes(x.options, x.config)
	return x.with(entry.UV)
}

func (x Installer) name() string {
	if x.isUV {
		return "uv"
	}
	return "pip"
}

func (x Installer) knownOptions() launcher.PythonOptionTable {
	if x.isUV {
		return launcher.UVOptions
	}
	return launcher.PipOptions
}

// with returns x with the options of an entry or a target, which may be a stranger's. They can name no new index.
func (x Installer) with(options launcher.PythonOptions) (Installer, error) {
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		known, ok := x.knownOptions().Find(name)
		if !ok || known.Kind == launcher.RequirementsFile && IsFromElsewhere(value) {
			return x, Mismatch("take it out",
				"%s's option %.40q may change what is installed, and cannot be followed here", x.name(), name)
		}
	}
	for _, index := range indexesIn(options, x.knownOptions()) {
		if _, err := x.locate(index.Address); err != nil {
			return x, err
		}
	}
	for _, index := range x.own {
		if !index.Explicit && indexURL(index.Address) == nil {
			return x, Mismatch("serve it over http or https", "an index in your %s settings is no web address", x.name())
		}
	}
	if x.isUV {
		x.options = options.Over(x.options)
	} else { // pip adds to its lists, and otherwise takes the last value
		x.options = slices.Concat(x.options, options)
	}
	return x, nil
}

// Steers reports whether a setting may make it take another file than the newest release's in the first index.
func (x Installer) Steers() bool {
	return x.config.HasChoices() || slices.ContainsFunc(x.options, func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		known, _ := x.knownOptions().Find(name)
		return known.Kind != launcher.IndexAddress && !known.OfProjects
	})
}
