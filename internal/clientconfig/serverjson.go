package clientconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/internal/secret"
	"proofcell/internal/textfile"
	"proofcell/internal/words"
)

// ParseServerJSON maps a server.json, or one row of a registry's export, to the
// best of its packages. The target is never local. A server with no package that
// can be audited is returned as unauditable. Errors are input faults.
func ParseServerJSON(data []byte) (Entry, error) {
	var raw json.RawMessage
	if err := textfile.JSON(data, &raw); err != nil {
		return Entry{}, err
	}
	if listing(raw).name() == "" {
		return Entry{}, fault.Input(`this is not a server.json: it has no "name"`)
	}
	return listing(raw).entry(), nil
}

// A listing is a server.json, bare or inside {"server": …}.
type listing json.RawMessage

func (l listing) fields() object {
	root := objectOf(json.RawMessage(l))
	if inner := objectOf(root.get("server")); inner != nil {
		return inner
	}
	return root
}

func (l listing) name() string { return optional[string](l.fields().get("name")) }

func (l listing) entry() Entry {
	fields := l.fields()
	failure := Entry{Name: entryName(l.name())}
	var packages []registryPackage
	for _, raw := range optional[[]json.RawMessage](fields.get("packages")) {
		p, err := parsePackage(raw)
		if err != nil {
			failure.Unauditable = cmp.Or(failure.Unauditable, err.Error())
			continue
		}
		packages = append(packages, p)
	}
	slices.SortStableFunc(packages, func(a, b registryPackage) int { return a.rank() - b.rank() })
	for _, p := range packages {
		m := &mapping{out: Entry{Name: failure.Name}, published: true}
		err := m.listed(p)
		if err == nil {
			err = m.loadLauncherEnvFiles()
		}
		e := m.finish(err)
		if e.Unauditable == "" {
			return e
		}
		failure.Unauditable = cmp.Or(failure.Unauditable, e.Unauditable)
	}
	if remotes := optional[[]json.RawMessage](fields.get("remotes")); len(remotes) > 0 && failure.Unauditable == "" {
		return listedRemote(failure.Name, remotes)
	}
	failure.Unauditable = cmp.Or(failure.Unauditable, `it has no list of "packages": audit its repository by name`)
	return failure
}

// A registryPackage is one way to run a listed server. RegistryName and Name are
// the first schema's names for RegistryType and Identifier.
type registryPackage struct {
	RegistryType, RegistryName string
	Identifier, Name           string
	RegistryBaseURL            string
	RuntimeHint                string
	Version, FileSHA256        scalar
	Transport                  json.RawMessage

	RuntimeArguments, PackageArguments, EnvironmentVariables []setting
}

func parsePackage(raw json.RawMessage) (registryPackage, error) {
	var p registryPackage
	if len(raw) > maxEntrySize {
		return p, fmt.Errorf("its package is described in more than %d bytes", maxEntrySize)
	}
	err := json.Unmarshal(withoutUnderscores(raw), &p)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return p, fmt.Errorf("its package has a value of the wrong type at %s", secret.Label(cmp.Or(mismatch.Field, "packages")))
	} else if err != nil {
		return p, fmt.Errorf("its package is malformed: %w", err)
	}
	return p, nil
}

var snakeKey = lazy.Regexp(`"(registry_(type|name|base_url)|(runtime|package)_arguments|runtime_hint|environment_variables|file_sha256|value_hint|is_(required|secret))"\s*:`)

// withoutUnderscores lets the older schemas' keys match the same fields, since
// decoding ignores case.
func withoutUnderscores(raw []byte) []byte {
	return snakeKey().ReplaceAllFunc(raw, func(key []byte) []byte {
		return []byte(strings.ReplaceAll(string(key), "_", ""))
	})
}

func (p registryPackage) kind() string {
	kind := strings.ToLower(cmp.Or(p.RegistryType, p.RegistryName))
	if kind == "docker" {
		return "oci"
	}
	return kind
}

// rank is lowest for the package that is best to audit.
func (p registryPackage) rank() int {
	kinds := []string{"npm", "pypi", "oci"}
	rank := slices.Index(kinds, p.kind())
	if rank < 0 {
		return 2 * len(kinds)
	}
	if cmp.Or(optional[string](objectOf(p.Transport).get("type")), optional[string](p.Transport), "stdio") != "stdio" {
		rank += len(kinds)
	}
	return rank
}

// transportPath captures the path of a transport's address, whose host and port may be placeholders.
var transportPath = lazy.Regexp(`^https?://[^/]+(/[\w./~-]{1,200})$`)

// packageRunners are the programs that a listing may have its package started with.
const packageRunners = "npx npm node bun bunx pnpm pnpx yarn uvx uv python python3 pip pipx docker podman"

// errOtherCode is for a listing that names one package, and has a client run something else.
var errOtherCode = errors.New("its runtime arguments have a client run other code than its package: audit that code by name")

func (m *mapping) listed(p registryPackage) error {
	isFetched := words.Among(p.kind(), "npm pypi oci")
	if isFetched && p.RuntimeHint != "" && !words.Among(p.RuntimeHint, packageRunners) {
		return fmt.Errorf("a client would start it with %s, and the audit cannot follow that", secret.Label(p.RuntimeHint))
	}
	if err := m.setOrigin(p); err != nil {
		return err
	}
	for _, v := range p.EnvironmentVariables {
		if value, ok := m.variableCleaner(v.Name).settle(v); ok {
			m.setenv(v.Name, value)
		}
	}
	m.args = m.arguments(p.PackageArguments)
	address := optional[string](objectOf(p.Transport).get("url"))
	if parts := transportPath().FindStringSubmatch(address); parts != nil {
		m.out.Launcher.HTTPPath = parts[1]
	}
	id, version := cmp.Or(p.Identifier, p.Name), string(p.Version)
	switch p.kind() {
	case "npm":
		options, operands := allOptions(m.arguments(p.RuntimeArguments), npxGrammar)
		runsOther := func(o option) bool {
			return isCallOption(o) || isPackageOption(o) && o.value != id && !strings.HasPrefix(o.value, id+"@")
		}
		if slices.ContainsFunc(options, runsOther) {
			return errOtherCode
		}
		if slices.ContainsFunc(options, isPackageOption) {
			m.listedBin(operands)
		}
		if err := m.npmSettings(launcher.NPM, options); err != nil {
			return err
		}
		if version != "" && strings.LastIndex(id, "@") <= 0 {
			id += "@" + version
		}
		return m.npmPackage(id)
	case "pypi":
		return m.listedPyPI(id, version, m.arguments(p.RuntimeArguments))
	case "oci":
		options, _ := allOptions(m.arguments(p.RuntimeArguments), dockerGrammar)
		if err := m.containerOptions(options, m.env); err != nil {
			return err
		}
		id = onRegistry(p.RegistryBaseURL, id)
		if strings.HasPrefix(version, "sha256:") && !strings.Contains(id, "@") {
			id += "@" + version
		} else if version != "" && !strings.ContainsAny(baseName(id), ":@") {
			id += ":" + version
		}
		return m.imageTarget(id)
	}
	return fmt.Errorf("its package is of the type %s, and only npm, pypi and oci are fetched: download it, and audit the file or folder by name", secret.Label(cmp.Or(p.kind(), "unknown")))
}

// onRegistry completes the name of an image. Schemas before 2025-10-11 gave its
// host apart, and without that it names someone else's image.
func onRegistry(baseURL, image string) string {
	first, _, nested := strings.Cut(image, "/")
	baseURL = strings.TrimSpace(baseURL)
	if !strings.Contains(baseURL, "://") {
		baseURL = "https://" + baseURL
	}
	base, err := url.Parse(baseURL)
	if err != nil || base.Host == "" || nested && strings.ContainsAny(first, ".:") {
		return image
	}
	return base.Host + "/" + image
}

func (m *mapping) listedBin(operands []string) {
	if len(operands) > 0 && m.setBin(operands[0]) != nil {
		m.note("The program that the runtime arguments name was dropped: it is not a plain name.")
	}
}

// allOptions separates options from operands, wherever they stand.
func allOptions(args []string, valued grammar) (options []option, operands []string) {
	for len(args) > 0 {
		leading, rest := leadingOptions(args, valued)
		options = append(options, leading...)
		if len(rest) == 0 {
			break
		}
		operands, args = append(operands, rest[0]), rest[1:]
	}
	return options, operands
}
