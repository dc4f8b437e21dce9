package npm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"proofcell/internal/inert"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// This file decides whether a registry that a target, an entry or a listing asks for is one of the user's.

// placeAt returns an address in the spelling that can be compared, or "" if it is no URL.
func placeAt(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" {
		return ""
	}
	return registry.PlaceOf(u)
}

func (s *npmSettings) isPublic(address string) bool {
	return slices.ContainsFunc(s.public, func(public string) bool { return placeAt(public) == placeAt(address) })
}

// namedRegistries returns, by place, all that the user's settings name: as a registry, or by a login for that address.
func (s *npmSettings) namedRegistries(values map[string]string) map[string]*url.URL {
	named := map[string]*url.URL{}
	for key := range values {
		place, _, isLogin := strings.Cut(key, "/:_")
		if u, err := url.Parse("https:" + place + "/"); isLogin && err == nil && u.Host != "" {
			named[registry.PlaceOf(u)] = u
		}
	}
	for _, scope := range slices.Sorted(maps.Keys(s.registries)) {
		named[registry.PlaceOf(s.registries[scope])] = s.registries[scope]
	}
	return named
}

// follow routes each scope to the registry that is asked for, if that is the scope's own already,
// the public one or one of those named. Any other is foreign.
func (s *npmSettings) follow(asked map[string]string, named map[string]*url.URL) {
	users := maps.Clone(s.registries)
	s.foreign = map[string]string{}
	for scope, address := range asked {
		own := cmp.Or(users[scope], users[""])
		switch place := placeAt(address); {
		case place == registry.PlaceOf(own):
			s.registries[scope] = own
		case s.isPublic(address):
			s.registries[scope] = users[""]
		case named[place] != nil:
			s.registries[scope] = named[place]
		default:
			s.foreign[scope] = hostAt(address)
		}
	}
}

// hostAt returns what may be shown of a registry's address. Its path can hold a token.
func hostAt(address string) string {
	host, _, _ := strings.Cut(placeAt(address), "/")
	if host == "" {
		return "an address that is no plain URL"
	}
	return inert.Line(inert.Clip(host, 200))
}

// checkRegistry returns a [*MismatchError] if a package is to come from a foreign registry.
func (s *npmSettings) checkRegistry(name string) error {
	scope, _, _ := strings.Cut(name, "/")
	if !strings.HasPrefix(scope, "@") || s.foreign[scope] == "" && s.registries[scope] == nil {
		scope = ""
	}
	if s.foreign[scope] == "" {
		return nil
	}
	return otherRegistry(name, s.foreign[scope], scope)
}

// checkListedRegistry returns a [*MismatchError] unless the user gets a package from the registry that its listing names.
func (s *npmSettings) checkListedRegistry(name, address string) error {
	if address == "" || s.serves(name, address, func(a, b string) bool { return a == b }) {
		return nil
	}
	scope, _, _ := strings.Cut(name, "/")
	if !strings.HasPrefix(scope, "@") {
		scope = ""
	}
	return otherRegistry(name, hostAt(address), scope)
}

// servesFile reports whether the proxy's copy of a package's tarball is the one at an address.
func (s *npmSettings) servesFile(name, address string) bool {
	return s.serves(name, address, strings.HasPrefix)
}

// serves reports whether an address matches the package's registry, or the public one of which that is a mirror.
func (s *npmSettings) serves(name, address string, matches func(address, registry string) bool) bool {
	upstream := registry.PlaceOf(s.registryOf(name))
	places := []string{upstream}
	if upstream == registry.PlaceOf(s.registries[""]) || s.isPublic(s.registryOf(name).String()) {
		for _, public := range s.public {
			places = append(places, placeAt(public))
		}
	}
	return slices.ContainsFunc(places, func(place string) bool { return matches(placeAt(address), place) })
}

func otherRegistry(name, host, scope string) *part.MismatchError {
	setting := strings.TrimPrefix(scope+":registry", ":")
	return &part.MismatchError{
		Problem: fmt.Sprintf("%s is to come from the registry at %s, and your own settings do not get it there", name, host),
		Remedy:  fmt.Sprintf("if you trust that registry, set %s to it in your own .npmrc", setting),
	}
}

// yarnRegistry asks Yarn for its default registry, which is the public one by another name.
func yarnRegistry(ctx context.Context, env plugin.Env, client npm.Client) (string, error) {
	return part.Remember(ctx, env.Store.Cache, "the default registry of Yarn", []string{"Yarn's registry"}, func() (string, error) {
		// A project's own copy could say anything.
		yarn, err := findClient(ctx, env, npm.Client{Name: launcher.Yarn, Versions: client.Versions, Classic: client.Classic})
		if err != nil {
			return "", err
		}
		setting := "npmRegistryServer"
		if client.Classic {
			setting = "registry"
		}
		t := hostbase.Task{Input: part.NewFileSet(), Launch: part.Shell(part.ToolchainDir+`/bin/yarn config get "$1" >registry`, setting)}
		t.Launch.Env = yarn.Env()
		env.Cells = env.Cells.For(hostbase.Node)
		toolchain, err := nodeToolchain(ctx, env, []nodeClient{yarn})
		if err != nil {
			return "", err
		}
		t.Tools = hostbase.Tools{Language: hostbase.Node, Toolchain: toolchain}
		files, err := env.Cells.Run(ctx, t)
		if err != nil {
			return "", part.StepFailure("ask Yarn for its registry", err)
		}
		address := strings.TrimSpace(string(files.Read("/registry")))
		if placeAt(address) == "" {
			return "", fmt.Errorf("ask Yarn for its registry: it answers %.80q", address)
		}
		return address, nil
	})
}
