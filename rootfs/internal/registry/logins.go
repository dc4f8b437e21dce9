package registry

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/rootfs/internal/part"
)

// publicRegistriesVariable lists the registries that need a login and yet hold
// nothing private, such as a company's mirror of a public registry.
const publicRegistriesVariable = "PROOFCELL_PUBLIC_REGISTRIES"

// A LoginPolicy says where a build may send the user's logins. It is the one
// place that decides this, for packages, modules, repositories and images.
// The nil policy is for the user's own targets, and sends them everywhere.
type LoginPolicy struct {
	// public are the only places that get a login, each as "HOST[:PORT]/PATH/".
	public []string
	// hiding is a host that answered "not found" when its login was withheld.
	hiding atomic.Pointer[string]
}

// StrangersPolicy returns the policy for a target that a stranger chose.
func StrangersPolicy() (*LoginPolicy, error) {
	policy := new(LoginPolicy)
	list := strings.ReplaceAll(os.Getenv(publicRegistriesVariable), ",", " ")
	for i, address := range strings.Fields(list) {
		if !strings.Contains(address, "://") {
			address = "https://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Host == "" || strings.Contains(u.Host, "*") {
			return nil, fmt.Errorf("entry %d of %s is not of the form HOST[:PORT][/PATH]", i+1, publicRegistriesVariable)
		}
		policy.public = append(policy.public, PlaceOf(u))
	}
	slices.Sort(policy.public)
	return policy, nil
}

// PlaceOf returns a URL's host and path in the one spelling that can be compared, ending in a slash.
func PlaceOf(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case "http":
		host = strings.TrimSuffix(host, ":80")
	case "https":
		host = strings.TrimSuffix(host, ":443")
	}
	return path.Join(host, path.Clean("/"+u.Path)) + "/"
}

// Allows reports whether a request for u may carry a login.
func (l *LoginPolicy) Allows(u *url.URL) bool {
	if l == nil {
		return true
	}
	// Some servers read these as separators or decode them again, and would so leave the public path.
	if strings.ContainsAny(u.Path, `\;%`) {
		return false
	}
	place := PlaceOf(u)
	return slices.ContainsFunc(l.public, func(public string) bool { return strings.HasPrefix(place, public) })
}

// CacheKey returns the parts of a cache key, with what keeps them apart from those of
// any other policy. So no build is handed what a login fetched that it could not use itself.
func (l *LoginPolicy) CacheKey(parts ...string) []string {
	if l == nil {
		return parts
	}
	return append([]string{"for strangers", strings.Join(l.public, " ")}, parts...)
}

// A loginRefusal is a registry's demand for a login that the policy withheld.
type loginRefusal struct{ Refusal }

func (r loginRefusal) Unwrap() error { return r.Refusal }

// Refused returns the error for a refusal of a request whose login was withheld.
func (l *LoginPolicy) Refused(r Refusal) error {
	switch r.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return loginRefusal{r}
	case http.StatusNotFound:
		l.hiding.Store(&r.Host)
	}
	return r
}

const loginRemedy = "if all that the login can read there is public, the operator can list the registry in " +
	publicRegistriesVariable

// Withheld returns the mismatch to report if err comes of a login that was withheld, and otherwise nil.
func Withheld(err error) *part.MismatchError {
	locked, ok := errors.AsType[loginRefusal](err)
	if !ok {
		return nil
	}
	return &part.MismatchError{
		Problem: inert.Line(locked.Host) + " wants a login, and none is used for a stranger's target",
		Remedy:  loginRemedy,
	}
}

// Explain adds to an input fault that a login was withheld, where a registry answered "not found" without it.
func (l *LoginPolicy) Explain(err error) error {
	if l == nil || l.hiding.Load() == nil || !fault.IsInput(err) {
		return err
	}
	host := inert.Line(*l.hiding.Load())
	return fmt.Errorf("%w; no login is sent to %s for a stranger's target: %s", err, host, loginRemedy)
}
