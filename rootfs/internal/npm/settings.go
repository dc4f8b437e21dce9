package npm

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// acceptPackument asks for the short listing, which has all that an install needs.
const acceptPackument = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8"

// acceptFullPackument asks for the listing that also says when each version was published.
const acceptFullPackument = "application/json"

// npmSettings are what one package client is told, and the registries that the proxy reads for it.
type npmSettings struct {
	registry.Access
	registries map[string]*url.URL // by "@scope", and "" for all others
	// foreign are the registries, likewise by scope, that the target or its entry asks for
	// and the user's own settings do not name. None is ever dialled.
	foreign  map[string]string
	public   []string // the client's default registry, of which the user's own counts as a mirror
	config   npm.Config
	defaults npmDefaults
}

// npmDefaults are what the host's npm uses when the user has set nothing.
type npmDefaults struct {
	Registry string `json:"registry"`
	Prefix   string `json:"prefix"`
	Version  string `json:"npm-version"`
	// These are absent if it is too old to know them.
	MinReleaseAge        json.RawMessage `json:"min-release-age,omitempty"`
	MinReleaseAgeExclude json.RawMessage `json:"min-release-age-exclude,omitempty"`
}

// loadNPMSettings returns the settings of a client. In rising order of rank they come from the user's files,
// the project, the user's variables and the entry. Only the user's own can add a registry.
func loadNPMSettings(ctx context.Context, env plugin.Env, client npm.Client, project npm.Config, entry launcher.Node) (*npmSettings, error) {
	defaults, err := loadNPMDefaults(ctx, env)
	if err != nil {
		return nil, err
	}
	values, err := npmConfig(defaults)
	if err != nil {
		return nil, err
	}
	found, err := findClient(ctx, env, client)
	if err != nil {
		return nil, err
	}
	own, err := userClientConfig(found.Client)
	if err != nil {
		return nil, err
	}
	variables := npm.Options(client.Name, launcher.NodeSettings(client.Name, os.Environ()))
	user := client.NPMRC(values).Under(own)

	maps.Copy(values, own.Logins)
	for scope, address := range user.Under(variables).Registries {
		values[strings.TrimPrefix(scope+":registry", ":")] = withVariables(address)
	}
	// The token goes to no registry but one that Yarn's own settings name.
	_, place, named := strings.Cut(own.Under(variables).Registries[""], "//")
	if token := os.Getenv("YARN_NPM_AUTH_TOKEN"); token != "" && named && client.IsBerry() {
		values["//"+strings.TrimSuffix(place, "/")+"/:_authToken"] = token
	}
	s, err := newNPMSettings(values)
	if err != nil {
		return nil, err
	}
	s.defaults = defaults
	s.public = []string{defaults.Registry}
	s.config = user.Under(project).Under(variables).Under(npm.Options(client.Name, entry.Options))
	if s.config.GlobalHooks {
		return nil, &part.MismatchError{
			Problem: "pnpm is set to load a global pnpmfile, which may change versions and is no part of the target",
			Remedy:  "move its hooks to the project's .pnpmfile.cjs, or take that setting out",
		}
	}

	asked := map[string]string{}
	maps.Copy(asked, project.Registries)
	maps.DeleteFunc(asked, func(scope, _ string) bool { return variables.Registries[scope] != "" })
	maps.Copy(asked, entry.Registries)
	if len(asked) > 0 && client.Name == launcher.Yarn {
		yarns, err := yarnRegistry(ctx, env, client)
		if err != nil {
			return nil, err
		}
		s.public = append(s.public, yarns)
	}
	if env.Options.Untrusted { // a stranger does not get to browse the user's other registries
		s.follow(asked, nil)
	} else {
		s.follow(asked, s.namedRegistries(values))
	}
	return s, nil
}

// loadNPMDefaults asks the host's npm. Only its defaults are cached, since all else may hold a secret.
func loadNPMDefaults(ctx context.Context, env plugin.Env) (npmDefaults, error) {
	i, err := hostbase.Node.Choose(ctx, env.Store.Cache, hostbase.Node.Candidates(), "")
	if err != nil {
		return npmDefaults{}, err
	}
	dir, _, err := hostbase.FindNPM(i)
	if err != nil {
		return npmDefaults{}, err
	}
	files := part.Stamp(filepath.Join(dir, "package.json"), filepath.Join(dir, "npmrc"))
	key := []string{"npm's defaults", string(i.Stamp), files, os.Getenv("PREFIX")}
	return part.Remember(ctx, env.Store.Cache, "the defaults of npm", key, func() (d npmDefaults, err error) {
		empty, err := env.Store.Cache.Scratch()
		if err != nil {
			return d, err
		}
		defer func() { _ = empty.Close() }()
		err = hostbase.AskHost(ctx, &d, hostbase.HostEnvironment("NPM_CONFIG_", "NODE_OPTIONS="), i.Exe, filepath.Join(dir, hostbase.NPMScript),
			"config", "list", "--json", "--global", "--no-update-notifier", "--cache="+empty.Dir,
			"--userconfig="+filepath.Join(empty.Dir, "user"), "--globalconfig="+filepath.Join(empty.Dir, "global"))
		return d, err
	})
}

// npmConfig merges npm's settings: the environment over the user's file, that
// over the global file, and that over the defaults.
func npmConfig(defaults npmDefaults) (map[string]string, error) {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		const prefix = "npm_config_"
		name, value, _ := strings.Cut(variable, "=")
		if value == "" || !strings.HasPrefix(strings.ToLower(name), prefix) {
			continue
		}
		if name = name[len(prefix):]; name != "" && !strings.HasPrefix(name, "//") {
			name = strings.ToLower(name[:1] + strings.ReplaceAll(name[1:], "_", "-"))
		}
		env[name] = withVariables(strings.TrimSpace(value))
	}
	user, err := readNPMRC(cmp.Or(env["userconfig"], hostbase.InUserHome(".npmrc")))
	if err != nil {
		return nil, err
	}
	user = launcher.MergeNPMRC(user, env)
	global, err := readNPMRC(cmp.Or(user["globalconfig"], filepath.Join(cmp.Or(user["prefix"], defaults.Prefix), "etc/npmrc")))
	if err != nil {
		return nil, err
	}
	global = launcher.MergeNPMRC(global, user)
	global["registry"] = cmp.Or(global["registry"], defaults.Registry)
	return global, nil
}

func newNPMSettings(values map[string]string) (*npmSettings, error) {
	maps.DeleteFunc(values, func(key, value string) bool { return value == "null" || value == "false" && key != "strict-ssl" })
	env := httpproxy.FromEnvironment()
	s := &npmSettings{registries: map[string]*url.URL{}, Access: registry.Access{
		CAFiles:  []string{hostbase.ExpandHome(values["cafile"]), os.Getenv("NODE_EXTRA_CA_CERTS")},
		CAText:   values["ca"],
		Insecure: values["strict-ssl"] == "false",
		Proxies: httpproxy.Config{
			HTTPProxy:  cmp.Or(values["https-proxy"], values["proxy"], env.HTTPSProxy, env.HTTPProxy),
			HTTPSProxy: cmp.Or(values["https-proxy"], values["proxy"], env.HTTPSProxy),
			NoProxy:    cmp.Or(strings.ReplaceAll(values["noproxy"], "\n", ","), env.NoProxy),
		},
	}}
	// In order of name, so that _authToken wins over _auth.
	for _, key := range slices.Sorted(maps.Keys(values)) {
		split := strings.LastIndex(key, ":")
		scope, field, value := key[:max(split, 0)], key[split+1:], values[key]
		switch forHost := strings.HasPrefix(scope, "//") && value != ""; {
		case field == "registry" && (scope == "" || scope[0] == '@'):
			u, err := s.AddRegistry(withPlainHost(value))
			if err != nil {
				return nil, fault.Input("read npm's setting %q: %w", key, err)
			}
			s.registries[scope] = u
		case forHost && field == "_auth":
			s.Authorise(scope, "Basic "+value)
		case forHost && field == "_authToken":
			s.Authorise(scope, "Bearer "+value)
		case forHost && field == "_password" && values[scope+":username"] != "" && values[scope+":_authToken"]+values[scope+":_auth"] == "":
			password, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
			if err != nil {
				return nil, fault.Input("read npm's setting %q: it is not in base64", key)
			}
			s.Authorise(scope, registry.BasicAuth(values[scope+":username"], string(password)))
		}
	}
	s.widenCredentials()
	return s, nil
}

// withPlainHost writes a URL's host as npm does to look up its credentials: in
// lower case, and without the scheme's own port.
func withPlainHost(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return u.String()
}

// widenCredentials lets a registry's credentials serve for the rest of its host, where
// it may keep its tarballs. It does not where the registries of one host differ.
func (s *npmSettings) widenCredentials() {
	byHost := map[string][]string{}
	for _, upstream := range s.registries {
		root := "//" + upstream.Host + "/"
		byHost[root] = append(byHost[root], registry.CredentialFor(s.Credentials, upstream))
	}
	for root, headers := range byHost {
		if headers = slices.Compact(headers); len(headers) == 1 && headers[0] != "" && s.Credentials[root] == "" {
			s.Authorise(root, headers[0])
		}
	}
}

// fingerprint tells one set of settings from another.
func (s *npmSettings) fingerprint() string {
	return fmt.Sprint(s.registries, s.foreign, s.config.Fingerprint())
}

func (s *npmSettings) registryOf(name string) *url.URL {
	if scope, _, scoped := strings.Cut(name, "/"); scoped && s.registries[scope] != nil {
		return s.registries[scope]
	}
	return s.registries[""]
}

func (s *npmSettings) listingURL(name string) *url.URL {
	u := *s.registryOf(name)
	u.RawPath = u.EscapedPath() + strings.Replace(name, "/", "%2f", 1)
	u.Path += name
	return &u
}

// tarballURL returns the address that a listing gives for a tarball if that is at
// the package's registry, and otherwise the conventional one there.
func (s *npmSettings) tarballURL(name, version, listed string) *url.URL {
	registry := s.registryOf(name)
	u, err := url.Parse(withPlainHost(listed))
	if err == nil && u.Scheme == registry.Scheme && u.Host == registry.Host && u.User == nil &&
		path.Clean(u.Path) == u.Path && strings.Contains(u.Path, "/"+name+"/") {
		return u
	}
	return registry.JoinPath(npm.TarballPath(name, version))
}
