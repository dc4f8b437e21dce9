package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"proofcell/internal/fault"
)

func checkHosts(hosts []string) error {
	for _, host := range hosts {
		if host == "" || strings.ContainsAny(host, "/:@* ") {
			return fault.Input("%q is not a host's name: write it with no scheme, port or wildcard", host)
		}
	}
	return nil
}

// guard refuses what another site's page makes a visitor's browser send. Such a page can have its
// own name resolve to this site, and then read it, but it cannot change the name in the request.
func (s *Site) guard(r *http.Request) error {
	host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	_, notAddress := netip.ParseAddr(host)
	named := func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, "."), host) }
	if notAddress != nil && !named("localhost") && !slices.ContainsFunc(s.config.Hosts, named) && r.URL.Path != healthPath {
		return refuse(http.StatusMisdirectedRequest, "this site does not answer to the name %.100q: its operator can add the name with --host", host)
	}
	if new(http.CrossOriginProtection).Check(r) != nil {
		return refuse(http.StatusForbidden, "the request comes from another site's page")
	}
	return nil
}
