package upstream

import (
	"cmp"
	"encoding/base64"
	"errors"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/registry"
)

// New returns the registries in the user's settings, which are named as in an .npmrc.
func New(settings map[string]string, logins *registry.LoginPolicy) (*Registries, error) {
	values := maps.Clone(settings)
	maps.DeleteFunc(values, func(key, value string) bool {
		return value == "null" || value == "false" && key != "strict-ssl"
	})
	r := &Registries{logins: logins, byScope: map[string]*url.URL{}, named: map[string]*url.URL{}}
	env := httpproxy.FromEnvironment()
	r.access = registry.Access{
		CAFiles:  []string{hostbase.ExpandHome(values["cafile"]), os.Getenv("NODE_EXTRA_CA_CERTS")},
		CAText:   values["ca"],
		Insecure: values["strict-ssl"] == "false",
		Proxies: httpproxy.Config{
			HTTPProxy:  cmp.Or(values["https-proxy"], values["proxy"], env.HTTPSProxy, env.HTTPProxy),
			HTTPSProxy: cmp.Or(values["https-proxy"], values["proxy"], env.HTTPSProxy),
			NoProxy:    cmp.Or(strings.ReplaceAll(values["noproxy"], "\n", ","), env.NoProxy),
		},
	}
	// In order of name, so that _authToken wins over _auth, and a registry's address over that of its login.
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := r.addSetting(key, values); err != nil {
			return nil, fault.Input("read npm's setting %q: %w", key, err)
		}
	}
	r.widenCredentials()
	return r, nil
}

// addSetting takes one of the settings, if it is a registry or a login.
func (r *Registries) addSetting(key string, values map[string]string) error {
	split := strings.LastIndex(key, ":")
	scope := key[:max(split, 0)]
	field := key[split+1:]
	value := values[key]
	if field == "registry" && (scope == "" || scope[0] == '@') {
		u, err := r.access.AddRegistry(withPlainHost(value))
		if err == nil {
			r.byScope[scope] = u
			r.named[registry.PlaceOf(u)] = u
		}
		return err
	}
	if !strings.HasPrefix(scope, "//") || !strings.HasPrefix(field, "_") {
		return nil
	}
	u, err := url.Parse("https:" + scope)
	if err == nil && u.Host != "" && strings.HasSuffix(scope, "/") {
		r.named[registry.PlaceOf(u)] = u
	}
	user := values[scope+":username"]
	switch {
	case value == "":
	case field == "_auth":
		r.access.Authorise(scope, "Basic "+value)
	case field == "_authToken":
		r.access.Authorise(scope, "Bearer "+value)
	case field == "_password" && user != "" && values[scope+":_authToken"]+values[scope+":_auth"] == "":
		password, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
		if err != nil {
			return errors.New("it is not in base64")
		}
		r.access.Authorise(scope, registry.BasicAuth(user, string(password)))
	}
	return nil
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
func (r *Registries) widenCredentials() {
	byHost := map[string][]string{}
	for _, u := range r.byScope {
		root := "//" + u.Host + "/"
		byHost[root] = append(byHost[root], registry.CredentialFor(r.access.Credentials, u))
	}
	for root, headers := range byHost {
		headers = slices.Compact(headers)
		if len(headers) == 1 && headers[0] != "" && r.access.Credentials[root] == "" {
			r.access.Authorise(root, headers[0])
		}
	}
}
