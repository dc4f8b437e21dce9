package clientconfig

import (
	"errors"
	"strings"

	"proofcell/internal/lazy"
)

const npxHarmless = "-y --yes -q --quiet -s --silent"

var (
	errLocalSpec = errors.New("it installs a package from the host, which a config may not select: audit that file or folder by name")
	errBin       = errors.New("the program that it names is not a plain name")

	npmSpec      = lazy.Regexp(`^((?:@[A-Za-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*)(?:@([\w^~<>=*][\w.+^~<>=*| -]*)?)?$`)
	exactSemver  = lazy.Regexp(`^[v=]?\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
	programName  = lazy.Regexp(`^\w[\w.+-]*$`)
	githubPrefix = lazy.Regexp(`^\w[\w.-]*/[\w.-]+(#.*)?$`)
)

// npxGrammar lists the switches, since npx gives any other option a value.
func npxGrammar(name string) bool {
	return !strings.HasPrefix(name, "--no-") && !among(name, npxHarmless+
		" --no --bun -g --global -f --force -d --verbose --offline --prefer-offline --prefer-online --ignore-scripts --ignore-existing --legacy-peer-deps")
}

// npmClient maps "npm exec", "pnpm dlx", "yarn dlx" and "bun x".
func (m *mapping) npmClient(args []string) error {
	before, rest := leadingOptions(args, npxGrammar)
	if len(rest) == 0 || !among(rest[0], "exec x dlx") {
		return errors.New("it runs a project's script through a package client: audit that folder by name")
	}
	options, rest := leadingOptions(rest[1:], npxGrammar)
	if len(rest) > 1 && rest[1] == "--" {
		rest = append([]string{rest[0]}, rest[2:]...)
	}
	return m.npmRun(append(before, options...), rest)
}

func (m *mapping) npx(args []string) error {
	return m.npmRun(leadingOptions(args, npxGrammar))
}

func (m *mapping) npmRun(options []option, rest []string) error {
	var packages []string
	for _, o := range options {
		switch o.name {
		case "-p", "--package":
			packages = append(packages, o.value)
		case "-c", "--call":
			var err error
			if rest, err = splitWords(o.value); err != nil {
				return err
			}
		default:
			m.drop("npm", o, npxHarmless)
		}
	}
	if len(rest) == 0 {
		return errNothing
	}
	if runner, _, _ := strings.Cut(rest[0], "@"); among(runner, "tsx ts-node") {
		return m.typeScript(rest[1:])
	}
	m.args = rest[1:]
	if len(packages) == 0 {
		return m.npmTarget(rest[0])
	}
	if err := m.setBin(rest[0]); err != nil {
		return err
	}
	if len(packages) > 1 {
		m.note("Only one package of those given with --package is installed.")
	}
	return m.npmTarget(providerOf(rest[0], packages))
}

// providerOf picks the package that is named like a program, or else the first.
func providerOf(program string, packages []string) string {
	for _, spec := range packages {
		name := baseName(spec)
		if i := strings.IndexAny(name, "@[=<>~! "); i >= 0 {
			name = name[:i]
		}
		if name == program {
			return spec
		}
	}
	return packages[0]
}

func (m *mapping) setBin(name string) error {
	if !programName().MatchString(name) || looksSecret(name) {
		return errBin
	}
	m.out.Bin = name
	return nil
}

func (m *mapping) npmTarget(spec string) error {
	spec = m.expandDefaults(spec)
	if isLocalSpec(spec) {
		return errLocalSpec
	}
	if githubPrefix().MatchString(spec) {
		spec = "github:" + spec
	}
	forge, repository, _ := strings.Cut(spec, ":")
	switch forge {
	case "github", "gitlab":
		spec = "git+https://" + forge + ".com/" + repository
	case "bitbucket":
		spec = "git+https://bitbucket.org/" + repository
	case "npm":
		spec = repository
	}
	if address, ref, _ := strings.Cut(spec, "#"); isGit(address) {
		ref, subdir, _ := strings.Cut(ref, "path:")
		return m.gitTarget(address, strings.TrimRight(ref, ":&"), subdir)
	}
	return m.npmPackage(spec)
}

func (m *mapping) npmPackage(spec string) error {
	parts := npmSpec().FindStringSubmatch(spec)
	if parts == nil || isLocalSpec(spec) {
		return errors.New("its package is not an npm NAME[@VERSION] or a git repository")
	}
	m.out.Target, m.out.Unpinned = "npm:"+strings.TrimSuffix(spec, "@"), !exactSemver().MatchString(parts[2])
	return nil
}

func isLocalSpec(spec string) bool {
	return isPath(spec) || strings.Contains(strings.ToLower(spec), "file:") || startsIn(spec, "link: workspace:") ||
		isArchive(spec) && !strings.Contains(spec, "://")
}
