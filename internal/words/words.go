// Package words matches text and names against lists of words. A list is one string, with spaces between its words.
package words

import (
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

// Among reports whether word is in the list.
func Among(word, list string) bool {
	return Any(list, func(item string) bool { return item == word })
}

// EndsIn reports whether s, in lower case, has one of a list of suffixes.
func EndsIn(s, list string) bool {
	s = strings.ToLower(s)
	return Any(list, func(item string) bool { return strings.HasSuffix(s, item) })
}

// StartsIn reports whether s, in lower case, has one of a list of prefixes.
func StartsIn(s, list string) bool {
	s = strings.ToLower(s)
	return Any(list, func(item string) bool { return strings.HasPrefix(s, item) })
}

// Any reports whether a word of the list passes the test.
func Any(list string, test func(string) bool) bool {
	for item := range strings.FieldsSeq(list) {
		if test(item) {
			return true
		}
	}
	return false
}

// A Name is the name of a variable, flag or key, as words in lower case. It tells what the value is for.
type Name []string

var nameWord = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)

// Of splits a name at its punctuation and its capitals.
func Of(name string) Name {
	words := nameWord().FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// Has reports whether any word of the name is in the list.
func (n Name) Has(list string) bool {
	return slices.ContainsFunc(n, func(word string) bool { return Among(word, list) })
}

// Starts reports whether the name's first word is in the list.
func (n Name) Starts(list string) bool { return len(n) > 0 && Among(n[0], list) }

// Ends reports whether the name's last word is in the list.
func (n Name) Ends(list string) bool { return len(n) > 0 && Among(n[len(n)-1], list) }
