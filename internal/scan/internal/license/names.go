package license

import (
	"slices"
	"strings"

	"github.com/github/go-spdx/v2/spdxexp/spdxlicenses"

	"proofcell/internal/lazy"
)

// Normalize returns the SPDX expression for declared licences, of which the user
// may choose any. Each is an expression, an informal name or a PyPI classifier.
// The result is empty if none is recognised.
func Normalize(declared ...string) string {
	const maxChoices = 16
	var choices []*node
	for _, text := range declared[:min(len(declared), maxChoices)] {
		if i := strings.LastIndex(text, "::"); i >= 0 {
			text = text[i+2:]
		}
		if n := parse(strings.TrimSpace(text)); n != nil {
			choices = append(choices, n)
		}
	}
	if n := join("OR", choices); n != nil && len(n.String()) <= maxLength {
		return n.String()
	}
	return ""
}

// named returns the licence that an identifier or an informal name stands for, or nil.
func named(name string) *node {
	if id := identifier(name); id != "" {
		return &node{id: id}
	}
	if id := informal(name); id != "" {
		return &node{id: id}
	}
	// Classifiers end in an abbreviation: "ISC License (ISCL)".
	if long, short, ok := strings.Cut(name, " ("); ok && strings.HasSuffix(short, ")") && !strings.ContainsAny(long, "()") {
		return named(long)
	}
	return nil
}

// identifier returns an SPDX identifier in its current spelling, or "".
func identifier(name string) string {
	if strings.ContainsAny(name, " ()/") {
		return ""
	}
	if len(name) > len(refPrefix) && strings.EqualFold(name[:len(refPrefix)], refPrefix) {
		if n := reference(name[len(refPrefix):]); n != nil {
			return n.id
		}
	}
	base, later := strings.CutSuffix(name, "+")
	suffix, plus := "-only", ""
	if later {
		suffix, plus = "-or-later", "+"
	}
	if ok, id := spdxlicenses.IsActiveLicense(base + suffix); ok {
		return id
	}
	if ok, id := spdxlicenses.IsActiveLicense(base); ok {
		return id + plus
	}
	if ok, id := spdxlicenses.IsDeprecatedLicense(base); ok {
		return id + plus
	}
	return ""
}

var nameWords = lazy.Regexp(`\d+(?:\.\d+)*|\+|[a-z]+`)

// informal reads names such as "Apache License, Version 2.0" and "GPLv3+".
func informal(name string) string {
	if strings.Count(name, "(") != strings.Count(name, ")") {
		return ""
	}
	var words []string
	for _, word := range nameWords().FindAllString(strings.ToLower(name), -1) {
		if strings.HasSuffix(word, "gplv") {
			word = word[:len(word)-1]
		}
		if !slices.Contains([]string{"the", "gnu", "license", "licence", "software", "version", "v", "only"}, word) {
			words = append(words, word)
		}
	}
	key := strings.Replace(strings.Join(words, " "), " or later", " +", 1)
	for _, alias := range aliases {
		if key == alias.name {
			return alias.id
		}
	}
	key, later := strings.CutSuffix(key, " +")
	for _, family := range families {
		if rest, ok := strings.CutPrefix(key, family.name+" "); ok {
			key = family.id + " " + rest
			break
		}
	}
	key, plus := strings.ReplaceAll(key, " ", "-"), ""
	if later {
		plus = "+"
	}
	if id := identifier(key + plus); id != "" {
		return id
	}
	return identifier(key + ".0" + plus)
}

type spelling struct{ name, id string }

// families are names that a version follows, as informal leaves them.
var families = []spelling{
	{"general public", "GPL"}, {"lesser general public", "LGPL"}, {"library general public", "LGPL"},
	{"affero general public", "AGPL"}, {"affero gpl", "AGPL"}, {"mozilla public", "MPL"},
	{"eclipse public", "EPL"}, {"european union public", "EUPL"}, {"boost", "BSL"},
	{"common development and distribution", "CDDL"}, {"open", "OSL"}, {"sil open font", "OFL"},
	{"business source", "BUSL"}, {"server side public", "SSPL"}, {"academic free", "AFL"},
}

// aliases are whole names. A GNU licence without a version allows any version.
var aliases = []spelling{
	{"apache", "Apache-2.0"}, {"expat", "MIT"}, {"mit x 11", "MIT"}, {"mit no attribution", "MIT-0"},
	{"bsd", refPrefix + "BSD"}, {"new bsd", "BSD-3-Clause"}, {"modified bsd", "BSD-3-Clause"},
	{"3 clause bsd", "BSD-3-Clause"}, {"bsd 3", "BSD-3-Clause"}, {"simplified bsd", "BSD-2-Clause"},
	{"2 clause bsd", "BSD-2-Clause"}, {"bsd 2", "BSD-2-Clause"}, {"zero clause bsd", "0BSD"},
	{"gpl", "GPL-1.0-or-later"}, {"general public", "GPL-1.0-or-later"},
	{"lgpl", "LGPL-2.0-or-later"}, {"library or lesser general public", "LGPL-2.0-or-later"},
	{"agpl", "AGPL-3.0-or-later"}, {"free documentation", "GFDL-1.1-or-later"},
	{"python foundation", "PSF-2.0"}, {"psf", "PSF-2.0"}, {"python", "Python-2.0"},
	{"cc 0", "CC0-1.0"}, {"cc 0 1.0 universal", "CC0-1.0"}, {"cc 0 1.0 universal cc 0 1.0 public domain dedication", "CC0-1.0"},
	{"historical permission notice and disclaimer", "HPND"}, {"universal permissive", "UPL-1.0"},
	{"zlib libpng", "Zlib"}, {"zope public", refPrefix + "ZPL"}, {"artistic", refPrefix + "Artistic"},
	{"public domain", refPrefix + "Public-Domain"}, {"unlicensed", refPrefix + "Proprietary"},
	{"proprietary", refPrefix + "Proprietary"}, {"other proprietary", refPrefix + "Proprietary"},
}
