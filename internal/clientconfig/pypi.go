package clientconfig

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

const uvHarmless = "-q --quiet -v -vv --verbose -n --no-cache --no-progress --isolated --refresh --frozen --locked --no-sync -s --script"

var (
	// requirement has the groups name, extras, operator and version.
	requirement = lazy.Regexp(`^([A-Za-z0-9][\w.-]*)(\[[\w.,-]+\])?(?:(@|===?|[<>~!]=|[<>])(\w[\w.*+!,<>=~-]*))?$`)
	exactPEP440 = lazy.Regexp(`^v?\d[\w.+!-]*$`)
	directURL   = lazy.Regexp(`^[\w.-]+(\[[\w.,-]+\])?@(git\+.*)$`)
)

// uvGrammar serves pipx too. It lists the switches, so that the value of an
// unknown option is never taken for the package.
func uvGrammar(name string) bool {
	if strings.HasPrefix(name, "--no-") {
		return endsIn(name, "-package -group -extra")
	}
	return !among(name, uvHarmless+` -U --upgrade --reinstall --offline --native-tls --system-certs --managed-python
		--compile-bytecode --preview --active --exact --inexact --dev --only-dev --all-extras --all-groups --all-packages
		--lfs -m --module --path --pypackages --system-site-packages -e --editable`)
}

func (m *mapping) uvx(args []string) error {
	return m.pythonTool(leadingOptions(args, uvGrammar))
}

func (m *mapping) pipx(args []string) error {
	before, rest := leadingOptions(args, uvGrammar)
	if len(rest) == 0 || rest[0] != "run" {
		return errors.New(`of pipx's commands, only "run" starts a server`)
	}
	options, rest := leadingOptions(rest[1:], uvGrammar)
	return m.pythonTool(append(before, options...), rest)
}

func (m *mapping) uv(args []string) error {
	before, rest := leadingOptions(args, uvGrammar)
	switch {
	case len(rest) > 1 && rest[0] == "tool" && among(rest[1], "run uvx"):
		options, rest := leadingOptions(rest[2:], uvGrammar)
		return m.pythonTool(append(before, options...), rest)
	case len(rest) > 0 && rest[0] == "run":
		options, rest := leadingOptions(rest[1:], uvGrammar)
		return m.uvRun(append(before, options...), rest)
	}
	return errors.New(`of uv's commands, only "run" and "tool run" start a server`)
}

func (m *mapping) pythonTool(options []option, rest []string) error {
	from := m.toolOptions(options)
	if len(rest) == 0 {
		return errNothing
	}
	if i := runnerScript(rest); i >= 0 && from == "" {
		m.require(rest[0])
		return m.runner(rest, i)
	}
	m.args = rest[1:]
	if from == "" {
		return m.pypiTarget(rest[0])
	}
	if err := m.setBin(rest[0]); err != nil {
		return err
	}
	return m.pypiTarget(from)
}

// toolOptions applies the options of uvx or pipx, and returns the package that
// they name, if any.
func (m *mapping) toolOptions(options []option) (from string) {
	for _, o := range options {
		switch o.name {
		case "--from", "--spec":
			from = o.value
		case "--with", "-w":
			m.require(o.value)
		default:
			m.drop("Python installer", o, uvHarmless)
		}
	}
	return from
}

func (m *mapping) uvRun(options []option, rest []string) error {
	var project string
	var others []option
	for _, o := range options {
		switch o.name {
		case "--directory":
			m.chdir(o.value)
		case "--project", "--with-editable":
			project = o.value
		case "-m", "--module":
			rest = append([]string{"python", "-m"}, rest...)
		default:
			others = append(others, o)
		}
	}
	m.toolOptions(others)
	if len(rest) == 0 {
		return errNothing
	}
	if endsIn(rest[0], pythonScripts) {
		return m.python(rest)
	}
	if i := runnerScript(rest); i >= 0 {
		return m.runner(rest, i)
	}
	if pythonName().MatchString(programOf(rest[0])) {
		if slices.Contains(rest, "-m") {
			m.chdir(project)
		}
		return m.python(rest[1:])
	}
	m.chdir(project)
	m.args = rest[1:]
	if m.cwd == "" && len(m.out.Requires) > 0 {
		spec := providerOf(rest[0], m.out.Requires)
		m.out.Requires = slices.DeleteFunc(m.out.Requires, func(r string) bool { return r == spec })
		if err := m.setBin(rest[0]); err != nil {
			return err
		}
		return m.pypiTarget(spec)
	}
	if !programName().MatchString(rest[0]) || looksSecret(rest[0]) {
		return errBin
	}
	m.out.Command = []string{rest[0]}
	return m.localProject()
}

// requirementStart finds the commas between requirements, and those in extras.
var requirementStart = lazy.Regexp(`\[[^\]]*\]|,[A-Za-z]`)

// require adds the requirements of one --with.
func (m *mapping) require(list string) {
	list = requirementStart().ReplaceAllStringFunc(strings.ReplaceAll(list, " ", ""), func(s string) string {
		if s[0] == ',' {
			return "\n" + s[1:]
		}
		return s
	})
	for spec := range strings.SplitSeq(list, "\n") {
		if !requirement().MatchString(spec) || isLocalSpec(spec) {
			m.note("A requirement of --with was dropped: it is not a registry's package.")
			continue
		}
		m.out.Requires = append(m.out.Requires, strings.Replace(strings.TrimSuffix(spec, "@latest"), "@", "==", 1))
	}
}

func (m *mapping) pypiTarget(spec string) error {
	spec = strings.ReplaceAll(m.expandDefaults(spec), " ", "")
	if isLocalSpec(spec) || endsIn(spec, pythonScripts) && !strings.Contains(spec, "://") {
		return errLocalSpec
	}
	if parts := directURL().FindStringSubmatch(spec); parts != nil {
		spec = parts[2]
		if parts[1] != "" {
			m.note("The extras of the repository's package were dropped.")
		}
	}
	address, fragment, _ := strings.Cut(spec, "#")
	if !isGit(address) {
		return m.pypiPackage(spec)
	}
	// The revision follows an @ in the path. An @ before the path ends the user.
	_, rest, _ := strings.Cut(address, "://")
	_, repository, _ := strings.Cut(rest, "/")
	_, ref, found := strings.Cut(repository, "@")
	if found {
		address = strings.TrimSuffix(address, "@"+ref)
	}
	settings, err := url.ParseQuery(fragment)
	if err != nil {
		return errors.New("its repository's address has a malformed part after #")
	}
	return m.gitTarget(address, ref, settings.Get("subdirectory"))
}

func (m *mapping) pypiPackage(spec string) error {
	parts := requirement().FindStringSubmatch(spec)
	if parts == nil || isLocalSpec(spec) {
		return errors.New("its package is not a Python NAME[==VERSION] or a git repository")
	}
	operator, version := parts[3], parts[4]
	m.out.Target = "pypi:" + parts[1] + parts[2]
	m.out.Unpinned = !among(operator, "@ == ===") || !exactPEP440().MatchString(version)
	if !m.out.Unpinned {
		m.out.Target += "@" + version
	} else if version != "" && version != "latest" {
		m.note("The range of versions was dropped, and the newest version is audited.")
	}
	return nil
}
