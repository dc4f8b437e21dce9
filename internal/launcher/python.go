package launcher

import (
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

// A PythonProgram is what starts a Python server. It is empty for a target that is given by name.
type PythonProgram string

// The programs that start Python servers.
const (
	UVX         PythonProgram = "uvx"
	UVRun       PythonProgram = "uv run"
	Pipx        PythonProgram = "pipx"
	Interpreter PythonProgram = "python" // in an environment that the user has filled
)

// Python holds the settings of uv, pipx and pip.
type Python struct {
	Program PythonProgram `json:"program,omitempty"`
	// Backend is "uv" or "pip", if the entry tells pipx which to install with.
	Backend string `json:"backend,omitempty"`
	// Versions are those of Python that the entry asks for, such as "==3.12.*".
	Versions string `json:"versions,omitempty"`
	// Project is the folder, within the target, of the project whose environment the server runs in.
	Project string `json:"project,omitempty"`
	// Script is the file, within the target, whose inline metadata uv reads.
	Script string `json:"script,omitempty"`
	// Extras are those of a repository's package, as in "[cli]".
	Extras string `json:"extras,omitempty"`
	// Editable says that the target is installed beside the other requirements, without its lock file.
	Editable bool `json:"editable,omitempty"`
	// Installed lists, as NAME==VERSION, what the virtual environment holds that the entry runs in as it is.
	Installed []string `json:"installed,omitempty"`
	// Direct names the packages that this environment has from a repository, an archive or another project.
	Direct []string `json:"direct,omitempty"`
	// UV and Pip are the options for each installer. Those of the one that is not used have no effect.
	UV  PythonOptions `json:"uv,omitempty"`
	Pip PythonOptions `json:"pip,omitempty"`
}

// PythonOptions are an installer's options, each as "--NAME" or "--NAME=VALUE".
// In place of an option that names a file of requirements, there is one for each of its lines.
type PythonOptions []string

// Values returns the values of every option with the name.
func (o PythonOptions) Values(name string) []string {
	var values []string
	for _, option := range o {
		if other, value, _ := strings.Cut(option, "="); other == name {
			values = append(values, value)
		}
	}
	return values
}

// Over returns o, and those of the defaults whose names it lacks.
func (o PythonOptions) Over(defaults PythonOptions) PythonOptions {
	merged := slices.Clone(o)
	for _, option := range defaults {
		if name, _, _ := strings.Cut(option, "="); o.Values(name) == nil {
			merged = append(merged, option)
		}
	}
	return merged
}

// A ValueKind is what an installer's option takes.
type ValueKind int

// The kinds of values. In a variable, spaces separate several of the last three kinds.
const (
	NoValue ValueKind = iota
	OneValue
	PackageNames
	IndexAddress
	RequirementsFile
)

// A PythonOption is an option of uv or pip that chooses what is installed, and that a build honours.
type PythonOption struct {
	Name     string
	Variable string // that sets it too, if any
	Kind     ValueKind
	// OfProjects says that it applies only where a project or a script is synced.
	OfProjects bool
}

// A PythonOptionTable lists the options of one installer.
type PythonOptionTable []PythonOption

// Find returns the option with the name.
func (t PythonOptionTable) Find(name string) (PythonOption, bool) {
	i := slices.IndexFunc(t, func(o PythonOption) bool { return o.Name == name })
	if i < 0 {
		return PythonOption{}, false
	}
	return t[i], true
}

// ValuesIn returns the values that the option gets from the text of its variable.
// An option that takes none gets one empty value if the variable switches it on.
func (o PythonOption) ValuesIn(text string) []string {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return nil
	case o.Kind == OneValue:
		return []string{text}
	case o.Kind != NoValue:
		return strings.Fields(text)
	case slices.Contains([]string{"1", "true", "t", "yes", "y", "on"}, strings.ToLower(text)):
		return []string{""}
	}
	return nil
}

// With returns the option as an item of [PythonOptions].
func (o PythonOption) With(value string) string {
	if o.Kind == NoValue {
		return o.Name
	}
	return o.Name + "=" + value
}

// UVOptions are uv's. The indexes are in the order in which uv asks them.
var UVOptions = PythonOptionTable{
	{Name: "--index", Variable: "UV_INDEX", Kind: IndexAddress},
	{Name: "--extra-index-url", Variable: "UV_EXTRA_INDEX_URL", Kind: IndexAddress},
	{Name: "--default-index", Variable: "UV_DEFAULT_INDEX", Kind: IndexAddress},
	{Name: "--index-url", Variable: "UV_INDEX_URL", Kind: IndexAddress},
	{Name: "--index-strategy", Variable: "UV_INDEX_STRATEGY", Kind: OneValue},
	{Name: "--constraints", Variable: "UV_CONSTRAINT", Kind: RequirementsFile},
	{Name: "--overrides", Variable: "UV_OVERRIDE", Kind: RequirementsFile},
	{Name: "--build-constraints", Variable: "UV_BUILD_CONSTRAINT", Kind: RequirementsFile},
	{Name: "--resolution", Variable: "UV_RESOLUTION", Kind: OneValue},
	{Name: "--prerelease", Variable: "UV_PRERELEASE", Kind: OneValue},
	{Name: "--prerelease-package", Kind: OneValue},
	{Name: "--fork-strategy", Variable: "UV_FORK_STRATEGY", Kind: OneValue},
	{Name: "--exclude-newer", Variable: "UV_EXCLUDE_NEWER", Kind: OneValue},
	{Name: "--exclude-newer-package", Kind: OneValue},
	{Name: "--no-sources", Variable: "UV_NO_SOURCES"},
	{Name: "--no-sources-package", Variable: "UV_NO_SOURCES_PACKAGE", Kind: PackageNames},
	{Name: "--no-build", Variable: "UV_NO_BUILD"},
	{Name: "--no-build-package", Variable: "UV_NO_BUILD_PACKAGE", Kind: PackageNames},
	{Name: "--no-binary", Variable: "UV_NO_BINARY"},
	{Name: "--no-binary-package", Variable: "UV_NO_BINARY_PACKAGE", Kind: PackageNames},
	{Name: "--upgrade", OfProjects: true},
	{Name: "--upgrade-package", Kind: OneValue, OfProjects: true},
	{Name: "--frozen", Variable: "UV_FROZEN", OfProjects: true},
	{Name: "--locked", Variable: "UV_LOCKED", OfProjects: true},
	{Name: "--extra", Kind: OneValue, OfProjects: true},
	{Name: "--no-extra", Kind: OneValue, OfProjects: true},
	{Name: "--all-extras", OfProjects: true},
	{Name: "--dev", Variable: "UV_DEV", OfProjects: true},
	{Name: "--no-dev", Variable: "UV_NO_DEV", OfProjects: true},
	{Name: "--only-dev", OfProjects: true},
	{Name: "--group", Kind: OneValue, OfProjects: true},
	{Name: "--no-group", Variable: "UV_NO_GROUP", Kind: PackageNames, OfProjects: true},
	{Name: "--only-group", Kind: OneValue, OfProjects: true},
	{Name: "--all-groups", OfProjects: true},
	{Name: "--no-default-groups", Variable: "UV_NO_DEFAULT_GROUPS", OfProjects: true},
	{Name: "--package", Kind: OneValue, OfProjects: true},
	{Name: "--all-packages", OfProjects: true},
	{Name: "--no-editable", Variable: "UV_NO_EDITABLE", OfProjects: true},
}

// PipOptions are pip's.
var PipOptions = PythonOptionTable{
	{Name: "--index-url", Variable: "PIP_INDEX_URL", Kind: IndexAddress},
	{Name: "--extra-index-url", Variable: "PIP_EXTRA_INDEX_URL", Kind: IndexAddress},
	{Name: "--constraint", Variable: "PIP_CONSTRAINT", Kind: RequirementsFile},
	{Name: "--pre", Variable: "PIP_PRE"},
	{Name: "--prefer-binary", Variable: "PIP_PREFER_BINARY"},
	{Name: "--no-binary", Variable: "PIP_NO_BINARY", Kind: OneValue},
	{Name: "--only-binary", Variable: "PIP_ONLY_BINARY", Kind: OneValue},
	{Name: "--no-deps", Variable: "PIP_NO_DEPS"},
	{Name: "--uploaded-prior-to", Variable: "PIP_UPLOADED_PRIOR_TO", Kind: OneValue},
}

var (
	pythonRequest    = lazy.Regexp(`^(?:c?python|cp)?[@-]?(?:3(?:\.?(\d{1,2})(?:\.\d+)?)?)?(?:-(?:linux|macos|windows)-[\w-]+)?$`)
	pythonSpecifiers = lazy.Regexp(`^(?:c?python)?((?:,?[<>=!~]=?3[\d.*]{0,8}){1,4})$`)
)

// PythonVersions turns a request for an interpreter, such as "3.12" or "/usr/bin/python3.12", into
// specifiers. They are empty if any CPython will do. A patch release is met by any of its series.
// It returns false for another implementation or variant of Python.
func PythonVersions(request string) (specifiers string, ok bool) {
	request = strings.ToLower(strings.ReplaceAll(request, " ", ""))
	request = strings.TrimSuffix(request[strings.LastIndexAny(request, `/\`)+1:], ".exe")
	if m := pythonSpecifiers().FindStringSubmatch(request); m != nil {
		return m[1], true
	}
	m := pythonRequest().FindStringSubmatch(request)
	if m == nil || m[1] == "" {
		return "", m != nil || slices.Contains([]string{"any", "default", "system"}, request)
	}
	return "==3." + m[1] + ".*", true
}
