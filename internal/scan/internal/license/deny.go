package license

import (
	"fmt"
	"slices"
	"strings"

	"github.com/github/go-spdx/v2/spdxexp/spdxlicenses"
)

// unknown is SPDX's word for a licence that was not stated or not recognised.
const unknown = "NOASSERTION"

// Check returns an error unless entry can stand in a deny list.
func Check(entry string) error {
	id, exception, with := cutException(entry)
	if ok, _ := spdxlicenses.IsException(exception); with && !ok {
		return fmt.Errorf("%q is not an SPDX licence exception", exception)
	}
	if prefix, ok := strings.CutSuffix(id, "*"); ok {
		if !hasPrefixFold(prefix, refPrefix) && !slices.ContainsFunc(spdxlicenses.GetLicenses(), func(id string) bool { return hasPrefixFold(id, prefix) }) {
			return fmt.Errorf("no SPDX licence identifier starts with %q", prefix)
		}
		return nil
	}
	if identifier(id) != "" || strings.EqualFold(id, unknown) {
		return nil
	}
	if n := parse(id); n != nil && n.operator != "" {
		return fmt.Errorf("%q names several licences: list each by itself", entry)
	} else if n != nil {
		return fmt.Errorf("%q is not an SPDX licence identifier: did you mean %s?", entry, n)
	}
	return fmt.Errorf("%q is not an SPDX licence identifier, such as GPL-3.0-only, or a prefix, such as AGPL-*", entry)
}

// Denied reports whether every choice that a normalised expression offers
// includes a licence on the deny list.
func Denied(expression string, deny []string) bool {
	n := parse(expression)
	if n == nil {
		n = &node{id: unknown}
	}
	return n.denied(deny)
}

func (n *node) denied(deny []string) bool {
	switch n.operator {
	case "AND":
		return slices.ContainsFunc(n.operands, func(o *node) bool { return o.denied(deny) })
	case "OR":
		return !slices.ContainsFunc(n.operands, func(o *node) bool { return !o.denied(deny) })
	}
	return slices.ContainsFunc(deny, n.is)
}

// is reports whether an entry names the licence. "GPL-3.0" names both its -only
// and its -or-later form, and an entry without an exception names it with any.
func (n *node) is(entry string) bool {
	id, exception, with := cutException(entry)
	if with && !strings.EqualFold(exception, n.exception) {
		return false
	}
	if prefix, ok := strings.CutSuffix(id, "*"); ok {
		return n.id != unknown && hasPrefixFold(n.id, prefix)
	}
	return slices.ContainsFunc([]string{id, identifier(id), id + "-or-later", id + "+"}, func(form string) bool {
		return strings.EqualFold(form, n.id)
	})
}

func cutException(entry string) (id, exception string, with bool) {
	if words := strings.Fields(entry); len(words) == 3 && strings.EqualFold(words[1], "WITH") {
		return words[0], words[2], true
	}
	return strings.TrimSpace(entry), "", false
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
