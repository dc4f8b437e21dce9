package clientconfig

import (
	"strings"

	"proofcell/internal/lazy"
)

// among reports whether word is in a list separated by spaces.
func among(word, list string) bool {
	return anyOf(list, func(item string) bool { return item == word })
}

// endsIn reports whether s, in lower case, has one of a list of suffixes.
func endsIn(s, list string) bool {
	s = strings.ToLower(s)
	return anyOf(list, func(item string) bool { return strings.HasSuffix(s, item) })
}

// startsIn reports whether s, in lower case, has one of a list of prefixes.
func startsIn(s, list string) bool {
	s = strings.ToLower(s)
	return anyOf(list, func(item string) bool { return strings.HasPrefix(s, item) })
}

func anyOf(list string, test func(string) bool) bool {
	for item := range strings.FieldsSeq(list) {
		if test(item) {
			return true
		}
	}
	return false
}

// A role is the name of a variable, flag or key, as words in lower case. It
// tells what the value is for.
type role []string

var nameWord = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)

func roleOf(name string) role {
	words := nameWord().FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func (r role) has(list string) bool {
	for _, word := range r {
		if among(word, list) {
			return true
		}
	}
	return false
}

func (r role) starts(list string) bool { return len(r) > 0 && among(r[0], list) }
func (r role) ends(list string) bool   { return len(r) > 0 && among(r[len(r)-1], list) }
