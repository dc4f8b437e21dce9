package rootfs

import (
	"cmp"
	"context"
	"encoding/base64"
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
)

// acceptPackument asks for the short listing, which has all that an install needs.
const acceptPackument = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8"

// acceptFullPackument asks for the listing that also says when each version was published.
const acceptFullPackument = "application/json"

// npmSettings are the user's npm registries, and how to reach them.
type npmSettings struct {
	access
	registries map[string]*url.URL // by "@scope", and "" for all others
	dated      bool                // whether the proxy's listings need their times
}

// npmDefaults are what npm uses when the user has set nothing.
type npmDefaults struct {
	Registry string `json:"registry"`
	Prefix   string `json:"prefix"`
}

// npmSettings reads the user's npm configuration; no project's .npmrc counts.
// Only npm's defaults are cached, since all else may hold a secret.
func (j *job) npmSettings(ctx context.Context) (*npmSettings, error) {
	i, err := node.choose(ctx, j.Cache, node.candidates(), "")
	if err != nil {
		return nil, err
	}
	npm, _, err := findNPM(i)
	if err != nil {
		return nil, err
	}
	key := []string{string(i.Stamp), stamp(filepath.Join(npm, "package.json"), filepath.Join(npm, "npmrc")), os.Getenv("PREFIX")}
	defaults, err := remember(ctx, j.Cache, "the defaults of npm", key, func() (d npmDefaults, err error) {
		empty, err := j.Cache.Scratch()
		if err != nil {
			return d, err
		}
		defer func() { _ = empty.Close() }()
		err = askHost(ctx, &d, hostEnvironment("NPM_CONFIG_", "NODE_OPTIONS="), i.Exe, filepath.Join(npm, npmScript),
			"config", "list", "--json", "--global", "--no-update-notifier", "--cache="+empty.Dir,
			"--userconfig="+filepath.Join(empty.Dir, "user"), "--globalconfig="+filepath.Join(empty.Dir, "global"))
		return d, err
	})
	if err != nil {
		return nil, err
	}
	values, err := npmConfig(defaults)
	if err != nil {
		return nil, err
	}
	return newNPMSettings(values)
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
	user, err := readNPMRC(cmp.Or(env["userconfig"], inUserHome(".npmrc")))
	if err != nil {
		return nil, err
	}
	maps.Copy(user, env)
	global, err := readNPMRC(cmp.Or(user["globalconfig"], filepath.Join(cmp.Or(user["prefix"], defaults.Prefix), "etc/npmrc")))
	if err != nil {
		return nil, err
	}
	maps.Copy(global, user)
	global["registry"] = cmp.Or(global["registry"], defaults.Registry)
	return global, nil
}

func newNPMSettings(values map[string]string) (*npmSettings, error) {
	maps.DeleteFunc(values, func(key, value string) bool { return value == "null" || value == "false" && key != "strict-ssl" })
	env := httpproxy.FromEnvironment()
	s := &npmSettings{registries: map[string]*url.URL{}, access: access{
		caFiles:  []string{expandHome(values["cafile"]), os.Getenv("NODE_EXTRA_CA_CERTS")},
		caText:   values["ca"],
		insecure: values["strict-ssl"] == "false",
		proxies: httpproxy.Config{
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
			u, err := s.addRegistry(withPlainHost(value))
			if err != nil {
				return nil, fault.Input("read npm's setting %q: %w", key, err)
			}
			s.registries[scope] = u
		case forHost && field == "_auth":
			s.authorise(scope, "Basic "+value)
		case forHost && field == "_authToken":
			s.authorise(scope, "Bearer "+value)
		case forHost && field == "_password" && values[scope+":username"] != "" && values[scope+":_authToken"]+values[scope+":_auth"] == "":
			password, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
			if err != nil {
				return nil, fault.Input("read npm's setting %q: it is not in base64", key)
			}
			s.authorise(scope, basicAuth(values[scope+":username"], string(password)))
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
	for _, registry := range s.registries {
		root := "//" + registry.Host + "/"
		byHost[root] = append(byHost[root], credentialFor(s.credentials, registry))
	}
	for root, headers := range byHost {
		if headers = slices.Compact(headers); len(headers) == 1 && headers[0] != "" && s.credentials[root] == "" {
			s.authorise(root, headers[0])
		}
	}
}

// fingerprint tells one set of registries from another.
func (s *npmSettings) fingerprint() string { return fmt.Sprint(s.registries) }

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

// tarballPath is where, under a registry, a version's tarball is by convention.
func tarballPath(name, version string) string {
	return fmt.Sprintf("/%s/-/%s-%s.tgz", name, path.Base(name), version)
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
	return registry.JoinPath(tarballPath(name, version))
}
