package ref

import (
	"strings"

	"deps.dev/util/semver"

	"proofcell/internal/fault"
)

// NPM is the kind of npm:NAME[@VERSION].
const NPM Kind = "npm:"

func parseNPM(spec string) (Ref, error) {
	r := Ref{Name: spec}
	at := strings.LastIndex(spec, "@")
	hasPin := at > 0 // at 0 it starts a scope
	if hasPin {
		r.Name = spec[:at]
		r.Pin = spec[at+1:]
	}
	if !IsNPMName(r.Name) {
		return r, fault.Input("%q is not the name of an npm package; write npm:NAME or npm:@SCOPE/NAME", r.Name)
	}
	if hasPin && !isNPMPin(r.Pin) {
		return r, fault.Input("%q is not a version, tag or range of an npm package", r.Pin)
	}
	r.Server = string(NPM) + r.Name
	return r, nil
}

func isNPMPin(pin string) bool {
	_, err := semver.NPM.ParseConstraint(pin)
	return strings.TrimSpace(pin) != "" && (err == nil || IsWord(pin))
}

// IsNPMName reports whether name is that of an npm package, with or without a scope.
func IsNPMName(name string) bool {
	const maxLength = 214
	if len(name) > maxLength {
		return false
	}
	if scoped, ok := strings.CutPrefix(name, "@"); ok {
		scope, rest, _ := strings.Cut(scoped, "/")
		return IsWord(scope) && IsWord(rest)
	}
	return IsWord(name) && name[0] != '-' && name[0] != '_' && name != "node_modules"
}

// IsWord reports whether s is one plain element of a path or URL.
func IsWord(s string) bool {
	return s != "" && s[0] != '.' && !strings.ContainsFunc(s, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("._-+~", c)
	})
}
