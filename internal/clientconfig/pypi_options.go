package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/internal/pyfiles"
	"proofcell/internal/secret"
	"proofcell/internal/textfile"
	"proofcell/internal/words"
)

const (
	// These options of uv, pipx and pip have no say in what is installed. The first take no value.
	installerSwitches = `-q -qq --quiet -v -vv -vvv --verbose -n --no-cache --no-cache-dir --no-progress --isolated
		--refresh --reinstall --offline --native-tls --system-certs --managed-python --no-managed-python
		--no-python-downloads --compile-bytecode --preview --active --exact --inexact --lfs
		--skip-maintenance --global --no-path-check --fetch-missing-python --disable-pip-version-check --no-input`
	installerHarmless = installerSwitches + ` --color --cache-dir --link-mode --refresh-package --reinstall-package
		--keyring-provider --allow-insecure-host --trusted-host --tls-ca-store --python-preference --fetch-python
		--timeout --retries --cert --proxy`

	// These variables choose what is installed, in a way that a build cannot follow.
	uvUnsupported = `UV_CONFIG_FILE UV_NO_CONFIG UV_NO_SYSTEM_CONFIG UV_FIND_LINKS UV_EXCLUDE UV_TORCH_BACKEND
		UV_PROXY_INDEX UV_NO_BUILD_ISOLATION`
	pipUnsupported = "PIP_CONFIG_FILE PIP_FIND_LINKS PIP_NO_INDEX PIP_REQUIREMENT PIP_BUILD_CONSTRAINT"

	maxRequirementsFile = 1 << 20
)

// uvAliases gives the names that the tables have for uv's options.
var uvAliases = map[string]string{
	"-i": "--index-url", "-c": "--constraints", "--constraint": "--constraints", "--override": "--overrides",
	"-b": "--build-constraints", "--build-constraint": "--build-constraints", "-U": "--upgrade",
	"-P": "--upgrade-package", "-p": "--python", "-w": "--with", "--spec": "--from", "-m": "--module", "-s": "--script",
}

// uvGrammar serves pipx and pip too. It lists the switches, so that the value of an
// unknown option is never taken for the package.
func uvGrammar(name string) bool {
	if known, ok := launcher.UVOptions.Find(cmp.Or(uvAliases[name], name)); ok {
		return known.Kind != launcher.NoValue
	}
	if strings.HasPrefix(name, "--no-") {
		return words.EndsIn(name, "-package")
	}
	return !words.Among(name, installerSwitches+` -m --module -s --script --gui-script --path --pypackages
		--system-site-packages -e --editable --pre --prefer-binary`)
}

// pipGrammar differs where one name is a switch to uv.
func pipGrammar(name string) bool { return name == "--no-binary" || uvGrammar(name) }

func errUnsupported(name string) error {
	return fmt.Errorf("its %s may change what is installed, and cannot be followed here: "+
		"take it out of the entry, or audit the package or folder by name", secret.Label(name))
}

// uvOptions applies the options and variables that uvx and uv run share, and
// returns the package that they name, if any.
func (m *mapping) uvOptions(options []option) (from string, err error) {
	python := &m.out.Launcher.Python
	if request, ok := m.takeVariable("UV_PYTHON"); ok {
		options = append([]option{{"--python", request}}, options...)
	}
	for _, o := range options {
		if o.name == "--directory" { // the files of all other options are relative to it
			m.chdir(o.value)
		}
	}
	for _, o := range options {
		name := cmp.Or(uvAliases[o.name], o.name)
		known, isKnown := launcher.UVOptions.Find(name)
		switch {
		case name == "--from":
			from = o.value
		case name == "--with":
			err = m.require(o.value)
		case name == "--with-requirements":
			err = m.requireFile(o.value)
		case name == "--python":
			err = m.setPython(o.value)
		case name == "--pre":
			python.UV = append(python.UV, "--prerelease=allow")
		case words.Among(name, "--env-file --no-env-file"):
			m.drop("uv", o, "")
		case isKnown:
			err = m.addOption(&python.UV, known, o.value)
		case !words.Among(name, installerHarmless+" --directory"):
			err = errUnsupported(name)
		}
		if err != nil {
			return "", err
		}
	}
	return from, m.addVariables(&python.UV, launcher.UVOptions, uvUnsupported)
}

// pipxOptions applies the options and variables of pipx, for either installer that it may
// use, and returns the package that they name, if any.
func (m *mapping) pipxOptions(options []option) (from string, err error) {
	python := &m.out.Launcher.Python
	for _, setting := range []option{
		{"--backend", "PIPX_DEFAULT_BACKEND"}, {"--python", "PIPX_DEFAULT_PYTHON"}, {"--cooldown", "PIPX_COOLDOWN"},
	} {
		value, isSet := m.takeVariable(setting.value)
		if isSet && !slices.ContainsFunc(options, func(o option) bool { return o.name == setting.name }) {
			options = append(options, option{setting.name, value})
		}
	}
	var forUV, forPip []option
	for _, o := range options {
		switch {
		case o.name == "--backend" && words.Among(o.value, "uv pip"):
			python.Backend = o.value
		case o.name == "--cooldown" && o.value == "0":
		case o.name == "--cooldown" && digits().MatchString(o.value):
			forPip = append(forPip, option{"--uploaded-prior-to", "P" + o.value + "D"})
		case words.Among(o.name, "-i --index-url"):
			forPip = append(forPip, o)
		case o.name == "--pip-args":
			words, err := splitWords(o.value)
			more, operands := allOptions(words, pipGrammar)
			if err != nil || len(operands) > 0 || len(more) == 0 {
				return "", errUnsupported(o.name)
			}
			forPip = append(forPip, more...)
		default:
			forUV = append(forUV, o)
		}
	}
	for _, o := range forPip {
		o.name = cmp.Or(map[string]string{"-i": "--index-url", "-c": "--constraint"}[o.name], o.name)
		if words.Among(o.name, installerHarmless+" -U --upgrade") {
			continue
		}
		known, ok := launcher.PipOptions.Find(o.name)
		if !ok {
			return "", errUnsupported(o.name)
		}
		if err := m.addOption(&python.Pip, known, o.value); err != nil {
			return "", err
		}
		translated, ok := inUVTerms(o)
		if !ok {
			python.Backend = "pip" // with uv, pipx refuses it
		}
		forUV = append(forUV, translated...)
	}
	if err := m.addVariables(&python.Pip, launcher.PipOptions, pipUnsupported); err != nil {
		return "", err
	}
	return m.uvOptions(forUV)
}

// inUVTerms returns what pipx gives uv for an option of pip, or false if it has nothing.
func inUVTerms(o option) ([]option, bool) {
	switch o.name {
	case "--index-url", "--extra-index-url", "--pre":
		return []option{o}, true
	case "--uploaded-prior-to":
		return []option{{"--exclude-newer", o.value}}, true
	case "--no-binary", "--only-binary":
		name := strings.Replace(o.name, "--only-binary", "--no-build", 1)
		if o.value == ":all:" {
			return []option{{name: name}}, true
		}
		var options []option
		for project := range strings.SplitSeq(o.value, ",") {
			options = append(options, option{name + "-package", project})
		}
		return options, true
	}
	return nil, false
}

// takeVariable returns a variable that is meant for the launcher, and keeps it from the server.
func (m *mapping) takeVariable(name string) (value string, isSet bool) {
	value, _ = lookup(m.env, name)
	m.env = slices.DeleteFunc(m.env, func(v variable) bool { return v.name == name })
	return value, value != ""
}

// addVariables adds the options that the entry's variables set, where its command has not.
func (m *mapping) addVariables(options *launcher.PythonOptions, table launcher.PythonOptionTable, unsupported string) error {
	for _, v := range m.env {
		if words.Among(v.name, unsupported) && v.value != "" {
			return errUnsupported(v.name)
		}
	}
	var defaults launcher.PythonOptions
	for _, known := range table {
		// uv run reads no files of requirements that variables name.
		isUnread := known.Kind == launcher.RequirementsFile && m.out.Launcher.Python.Program == launcher.UVRun
		if known.Variable == "" || isUnread {
			continue
		}
		text, _ := m.takeVariable(known.Variable)
		for _, value := range known.ValuesIn(m.expandDefaults(text)) {
			if err := m.addOption(&defaults, known, value); err != nil {
				return err
			}
		}
	}
	*options = options.Over(defaults)
	return nil
}

var (
	optionValue = lazy.Regexp(`^[\w:][\w .,:=<>!~*+-]{0,99}$`)
	// indexValue has the groups name with "=", scheme, and what follows any login.
	indexValue = lazy.Regexp(`^([\w.-]{1,64}=)?(https?://)(?:[^/]*@)?(.+)$`)
)

// addOption adds an option in a form that may be stored in public.
func (m *mapping) addOption(options *launcher.PythonOptions, known launcher.PythonOption, value string) error {
	value = m.expandDefaults(value)
	values := []string{value}
	switch known.Kind {
	case launcher.NoValue:
	case launcher.RequirementsFile:
		file, err := m.readRequirements(known.Name, value)
		if err != nil {
			return err
		}
		values = slices.Concat(file.Lines, file.Constraints)
	case launcher.IndexAddress:
		parts := indexValue().FindStringSubmatch(value)
		if parts == nil || secret.Shaped(parts[1]) {
			return errUnsupported(known.Name)
		}
		address, err := publicRegistry(parts[2] + parts[3])
		if err != nil {
			return err
		}
		values[0] = parts[1] + address
		if value != parts[1]+parts[2]+parts[3] {
			m.note("The login of an index was dropped: only those in your own settings are used.")
		}
	default:
		isDate := words.Among(known.Name, "--exclude-newer --exclude-newer-package --uploaded-prior-to")
		if !optionValue().MatchString(value) || secret.Shaped(value) && !isDate {
			return errUnsupported(known.Name)
		}
	}
	for _, value := range values {
		*options = append(*options, known.With(value))
	}
	return nil
}

func (m *mapping) setPython(request string) error {
	versions, ok := launcher.PythonVersions(m.expandDefaults(request))
	if !ok {
		return errors.New("the Python that it asks for is no version of CPython: name one, such as 3.12")
	}
	m.out.Launcher.Python.Versions = versions
	return nil
}

// requirementStart finds the commas between requirements, and those in extras.
var requirementStart = lazy.Regexp(`\[[^\]]*\]|,[A-Za-z]`)

// require adds the requirements of one --with.
func (m *mapping) require(list string) error {
	list = strings.ReplaceAll(m.expandDefaults(list), " ", "")
	list = requirementStart().ReplaceAllStringFunc(list, func(s string) string {
		if s[0] == ',' {
			return "\n" + s[1:]
		}
		return s
	})
	for spec := range strings.SplitSeq(list, "\n") {
		if !requirement().MatchString(spec) || isLocalSpec(spec) {
			return errors.New("a requirement of its --with is no package of an index: " +
				"declare that in a project, and audit the project's folder by name")
		}
		m.out.Requires = append(m.out.Requires, strings.Replace(strings.TrimSuffix(spec, "@latest"), "@", "==", 1))
	}
	return nil
}

// requireFile adds the requirements of one --with-requirements.
func (m *mapping) requireFile(name string) error {
	file, err := m.readRequirements("--with-requirements", name)
	m.out.Requires = append(m.out.Requires, file.Lines...)
	for _, line := range file.Constraints {
		m.out.Launcher.Python.UV = append(m.out.Launcher.Python.UV, "--constraints="+line)
	}
	return err
}

// requirementHead is what could be a token in a line that reads as a requirement.
var requirementHead = lazy.Regexp(`^[\w.-]*`)

// readRequirements reads the file that an option names. Its lines are stored in public,
// so it has to lie in the config's project and to hold nothing but packages of an index.
func (m *mapping) readRequirements(optionName, name string) (pyfiles.Requirements, error) {
	project := realPath(m.workspace)
	file, err := pyfiles.ReadRequirements(filepath.ToSlash(m.resolve(name)), func(name string) ([]byte, error) {
		name = m.resolve(name)
		inside := strings.HasPrefix(name, project+string(filepath.Separator)) && selectable(filepath.Dir(name), true)
		if !inside || !selectable(project, true) || !isFile(name) || !words.EndsIn(name, ".txt .in .lock") {
			return nil, errForbidden
		}
		return textfile.Read(name, maxRequirementsFile)
	})
	if err != nil {
		return pyfiles.Requirements{}, fmt.Errorf("the file of its %s is no text file inside the config's project: "+
			"move it there, and give it the extension .txt", optionName)
	}
	lines := slices.Concat(file.Lines, file.Constraints)
	isUnfit := func(line string) bool {
		return !pyfiles.IsFromIndex(line) || secret.Shaped(requirementHead().FindString(line))
	}
	if len(file.Options) > 0 || len(lines) > maxValues || slices.ContainsFunc(lines, isUnfit) {
		return pyfiles.Requirements{}, fmt.Errorf("the file of its %s holds other than up to %d packages of an index: "+
			"declare them in a project, and audit the project's folder by name", optionName, maxValues)
	}
	return file, nil
}
