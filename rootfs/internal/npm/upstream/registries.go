// Package upstream reads the user's npm registries: for the host, and through a proxy for a client in a cell.
package upstream

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"proofcell/internal/inert"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/registry"
)

// Registries says where each package comes from. Whoever uses the network through it calls Close.
type Registries struct {
	access  registry.Access
	logins  *registry.LoginPolicy // nil for the user's own target
	byScope map[string]*url.URL   // by "@scope", and "" for all other packages
	named   map[string]*url.URL   // by place, all that the user's settings name: as a registry, or by a login
	// foreign are the hosts, by scope, that the target or its entry asks for
	// and the user's own settings do not name. None is ever dialled.
	foreign map[string]string
	public  []string // the client's default registry, of which the user's own counts as a mirror

	connection *registry.Client
}

// Connect returns the client for the registries. It is made only when needed, since loading the authorities is slow.
func (r *Registries) Connect() (_ *registry.Client, err error) {
	if r.connection == nil {
		r.connection, err = r.access.NewClient(r.logins)
	}
	return r.connection, err
}

// Close drops the idle connections.
func (r *Registries) Close() {
	if r.connection != nil {
		r.connection.Close()
	}
}

// Fingerprint tells one choice of registries from another.
func (r *Registries) Fingerprint() string { return fmt.Sprint(r.byScope, r.foreign) }

// Of returns the registry of a package.
func (r *Registries) Of(name string) *url.URL { return cmp.Or(r.byScope[scopeOf(name)], r.byScope[""]) }

// scopeOf returns the "@scope" of a package, or "".
func scopeOf(name string) string {
	if !strings.HasPrefix(name, "@") {
		return ""
	}
	scope, _, _ := strings.Cut(name, "/")
	return scope
}

// placeAt returns an address in the spelling that can be compared, or "" if it is no URL.
func placeAt(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" {
		return ""
	}
	return registry.PlaceOf(u)
}

func (r *Registries) isPublic(address string) bool {
	return slices.ContainsFunc(r.public, func(public string) bool { return placeAt(public) == placeAt(address) })
}

// Follow routes each scope to the registry that is asked for, if that is the scope's own already,
// one of the client's public ones, or another that the user's settings name. Any other is foreign.
func (r *Registries) Follow(asked map[string]string, public []string) {
	r.public = public
	users := maps.Clone(r.byScope)
	r.foreign = map[string]string{}
	for scope, address := range asked {
		own := cmp.Or(users[scope], users[""])
		place := placeAt(address)
		switch {
		case place == registry.PlaceOf(own):
			r.byScope[scope] = own
		case r.isPublic(address):
			r.byScope[scope] = users[""]
		case r.named[place] != nil && r.logins == nil: // a stranger does not get to browse the user's other registries
			r.byScope[scope] = r.named[place]
		default:
			r.foreign[scope] = hostAt(address)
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

// Check returns a [*part.MismatchError] if a package is to come from a foreign registry.
func (r *Registries) Check(name string) error {
	scope := scopeOf(name)
	if r.foreign[scope] == "" && r.byScope[scope] == nil {
		scope = ""
	}
	if r.foreign[scope] == "" {
		return nil
	}
	return otherRegistry(name, r.foreign[scope], scope)
}

// CheckListed returns a [*part.MismatchError] unless the user gets a package from the registry that its listing names.
func (r *Registries) CheckListed(name, address string) error {
	if address == "" || r.serves(name, address, func(a, b string) bool { return a == b }) {
		return nil
	}
	return otherRegistry(name, hostAt(address), scopeOf(name))
}

// ServesFile reports whether the proxy's copy of a package's tarball is the one at an address.
func (r *Registries) ServesFile(name, address string) bool {
	return r.serves(name, address, strings.HasPrefix)
}

// serves reports whether an address matches the package's registry, or the public one of which that is a mirror.
func (r *Registries) serves(name, address string, matches func(address, registry string) bool) bool {
	upstream := registry.PlaceOf(r.Of(name))
	places := []string{upstream}
	if upstream == registry.PlaceOf(r.byScope[""]) || r.isPublic(r.Of(name).String()) {
		for _, public := range r.public {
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
