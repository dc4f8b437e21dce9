package pypi

import (
	"context"
	"net/url"
	"os"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/internal/pyfiles"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/config"
)

// An installerNeed is what a target's own files say about the installer.
type installerNeed int

const (
	eitherInstaller installerNeed = iota
	prefersPip                    // a requirements.txt
	needsUV                       // a lock file, uv's own settings or a script's metadata
)

// An installer is uv or pip, with the settings that the user's launcher would run it with.
type installer struct {
	*pythonSettings
	isUV     bool
	optional bool // whether pip would do, if there is no uv
	options  launcher.PythonOptions
	config   config.Table // uv's
	// own are the indexes of the user's settings for this installer. One of them is the default.
	own       []config.Index
	findLinks []string
}

// chooseInstaller returns the installer that the user's launcher would use.
func chooseInstaller(ctx context.Context, env plugin.Env, need installerNeed) (*installer, error) {
	s, err := loadPythonSettings(ctx, env)
	if err != nil {
		return nil, err
	}
	entry := env.Options.Launcher.Python
	isUV := true
	switch entry.Program {
	case launcher.UVX, launcher.UVRun:
	case launcher.Pipx:
		isUV, err = pipxUsesUV(ctx, env)
		entry = withCooldown(entry, os.Getenv("PIPX_COOLDOWN"))
	case launcher.Interpreter:
		isUV = need == needsUV
	default:
		// With no launcher named, it is the one that the user has set up.
		hasUV := len(s.uv.config)+len(s.uv.options)+len(s.uv.files)+len(entry.UV) > 0
		hasPip := len(s.pip.Indexes) != 1 || len(s.pip.Constraints)+len(s.pip.Options) > 0
		isUV = need == needsUV || need == eitherInstaller && (hasUV || !hasPip)
	}
	if err != nil {
		return nil, err
	}
	if !isUV {
		return s.pipInstaller(entry)
	}
	return s.uvInstaller(entry, need)
}

// withCooldown adds the days for which the user's pipx passes over new files.
func withCooldown(entry launcher.Python, days string) launcher.Python {
	if days != "" && days != "0" {
		entry.UV = entry.UV.Over(launcher.PythonOptions{"--exclude-newer=P" + days + "D"})
		entry.Pip = entry.Pip.Over(launcher.PythonOptions{"--uploaded-prior-to=P" + days + "D"})
	}
	return entry
}

func (s *pythonSettings) pipInstaller(entry launcher.Python) (*installer, error) {
	if len(s.pip.Indexes) == 0 {
		return nil, fault.Input("pip's setting no-index leaves no registry to install from")
	}
	constraints, err := hostRequirements("--constraint", s.pip.Constraints)
	if err != nil {
		return nil, err
	}
	x := &installer{pythonSettings: s, own: s.pipIndexes(), findLinks: s.pip.FindLinks}
	x.options = slices.Concat(constraints, s.pip.Options, launcher.PythonOptions{"--index-url=" + s.pip.Indexes[0]})
	for _, address := range s.pip.Indexes[1:] {
		x.options = append(x.options, "--extra-index-url="+address)
	}
	return x, x.addOptions(entry.Pip)
}

func (s *pythonSettings) uvInstaller(entry launcher.Python, need installerNeed) (*installer, error) {
	x := &installer{
		pythonSettings: s, isUV: true, options: s.uv.options, config: s.uv.config.Clone(), findLinks: s.uv.findLinks,
	}
	if x.config["no-index"] == true {
		return nil, fault.Input("uv's setting no-index leaves no registry to install from")
	}
	if entry.Program != launcher.UVRun && need != needsUV { // uv run reads no constraints from variables
		x.options = slices.Concat(x.options, s.uv.files)
	}
	isNamed := entry.Program != "" && entry.Program != launcher.Interpreter
	isGeneral := func(index config.Index) bool { return !index.Explicit }
	if !isNamed && !slices.ContainsFunc(uvIndexes(x.options, x.config), isGeneral) && len(s.pip.Indexes) > 0 {
		// Nothing says that this user runs uv, so the indexes are those that they do use.
		x.config["index-url"] = s.pip.Indexes[0]
		x.config = config.MergeSettings(x.config, config.Table{"extra-index-url": anyList(s.pip.Indexes[1:])})
		x.findLinks = slices.Concat(x.findLinks, s.pip.FindLinks)
		x.optional = need != needsUV && !x.steers() && len(entry.UV) == 0
	}
	if x.config["index-url"] == nil {
		x.config["index-url"] = s.pip.Public
	}
	x.own = uvIndexes(x.options, x.config)
	return x, x.addOptions(entry.UV)
}

func anyList(texts []string) []any {
	list := []any{}
	for _, text := range texts {
		list = append(list, text)
	}
	return list
}

func (x *installer) name() string {
	if x.isUV {
		return "uv"
	}
	return "pip"
}

func (x *installer) table() launcher.PythonOptionTable {
	if x.isUV {
		return launcher.UVOptions
	}
	return launcher.PipOptions
}

// addOptions adds those of an entry or a target, which may be a stranger's. They can name no new index.
func (x *installer) addOptions(options launcher.PythonOptions) error {
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		known, ok := x.table().Find(name)
		if !ok || known.Kind == launcher.RequirementsFile && !pyfiles.IsFromIndex(value) {
			return pythonMismatch("take it out",
				"%s's option %.40q may change what is installed, and cannot be followed here", x.name(), name)
		}
	}
	for _, index := range indexesIn(options, x.table()) {
		if x.locate(index.Address) == nil {
			return x.foreignIndex(index.Address)
		}
	}
	if x.isUV {
		x.options = options.Over(x.options)
	} else { // pip adds to its lists, and otherwise takes the last value
		x.options = slices.Concat(x.options, options)
	}
	for _, index := range x.own {
		if !index.Explicit && indexURL(index.Address) == nil {
			return pythonMismatch("serve it over http or https", "an index in your %s settings is no web address", x.name())
		}
	}
	return nil
}

// steers reports whether a setting may make it take another file than the newest release's in the first index.
func (x *installer) steers() bool {
	return x.config.HasChoices() || slices.ContainsFunc(x.options, func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		known, _ := x.table().Find(name)
		return known.Kind != launcher.IndexAddress && !known.OfProjects
	})
}

// locate returns the index of the user's own that an address stands for, or nil. If their settings
// put another in the place of the public index, that is taken for its mirror.
func (x *installer) locate(address string) *url.URL {
	among := func(indexes []config.Index) *url.URL {
		for _, index := range indexes {
			if config.SameIndex(index.Address, address) {
				return indexURL(index.Address)
			}
		}
		return nil
	}
	if x.isPublic(address) {
		isNamedBeside := func(index config.Index) bool { return !index.Default && x.isPublic(index.Address) }
		if !slices.ContainsFunc(x.own, isNamedBeside) {
			return x.defaultIndex()
		}
		address = x.pip.Public
	}
	return among(slices.Concat(x.own, uvIndexes(x.uv.options, x.uv.config), x.pipIndexes()))
}

// isPublic reports whether an address is of the installers' own default index, or of the host of its files.
func (x *installer) isPublic(address string) bool {
	return config.SameIndex(address, x.pip.Public) || config.SameIndex(address, "https://"+x.pip.PublicFiles)
}

func (x *installer) defaultIndex() *url.URL {
	return indexURL(x.own[slices.IndexFunc(x.own, func(index config.Index) bool { return index.Default })].Address)
}

// searched returns the indexes that a package with no source is looked for in, in their order.
func (x *installer) searched() []*url.URL {
	indexes := uvIndexes(x.options, x.config)
	if !x.isUV {
		indexes = indexesIn(x.options, x.table())
		slices.Reverse(indexes) // so that the last --index-url counts
	}
	var urls []*url.URL
	for _, index := range indexes {
		if !index.Default && !index.Explicit {
			urls = append(urls, x.locate(index.Address))
		}
	}
	last := indexes[slices.IndexFunc(indexes, func(index config.Index) bool { return index.Default })]
	if last.Explicit {
		return urls
	}
	return append(urls, x.locate(last.Address))
}

// foreignIndex is the error for an index that the user's own settings do not name.
func (x *installer) foreignIndex(address string) *part.MismatchError {
	place := "a folder outside the target"
	if u := indexURL(address); u != nil {
		place = u.Host // a path may hold a token
	}
	remedy := "if you trust it, add it to your own uv.toml as an [[index]]"
	if !x.isUV {
		remedy = "if you trust it, add it to your own pip.conf as an extra-index-url"
	}
	return pythonMismatch(remedy, "it is installed from an index at %s, which your own settings do not name", place)
}
