package poison

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	tagBase   = 0xE0000
	cancelTag = 0xE007F
	blackFlag = "\U0001F3F4"
)

func isTag(r rune) bool { return r >= tagBase && r <= cancelTag }

// isInvisible reports whether r is drawn as nothing. Directional marks are
// not counted: right-to-left text piles them up honestly.
func isInvisible(r rune) bool {
	switch r {
	case 0x034F, 0x115F, 0x1160, 0x180E, 0x200B, 0x200C, 0x200D, 0x3164, 0xFEFF, 0xFFA0:
		return true
	}
	return r >= 0x2060 && r <= 0x2064 || r >= 0xFE00 && r <= 0xFE0F || r >= 0xE0100 && r <= 0xE01EF
}

// findTags decodes the tag characters that are not part of a region's flag.
func findTags(p *passage, _ Place) string {
	const (
		minHidden    = 3
		maxRegion    = 6 // letters in a region's code
		maxOddRegion = 3 // flags that Unicode does not recommend; more can spell a message
	)
	var hidden, odd strings.Builder
	oddFlags := 0
	for rest := p.raw; ; {
		start := strings.IndexFunc(rest, isTag)
		if start < 0 {
			break
		}
		after := strings.TrimLeftFunc(rest[start:], isTag)
		text := strings.Map(func(r rune) rune {
			if r -= tagBase; r >= ' ' && r <= '~' {
				return r
			}
			return -1
		}, rest[start:len(rest)-len(after)])
		switch flag := strings.HasSuffix(rest[:start], blackFlag); {
		case flag && (text == "gbeng" || text == "gbsct" || text == "gbwls"):
		case flag && len(text) <= maxRegion:
			oddFlags++
			odd.WriteString(text)
		default:
			hidden.WriteString(text)
		}
		rest = after
	}
	switch {
	case len(strings.TrimSpace(hidden.String())) >= minHidden:
		return hidden.String()
	case oddFlags > maxOddRegion && strings.ContainsFunc(odd.String(), func(r rune) bool { return !unicode.IsLower(r) && !unicode.IsDigit(r) }):
		return odd.String()
	}
	return ""
}

// findInvisibleRun finds more invisible characters in a row than any script or
// emoji needs. Content gets more room, since editors leave some behind.
func findInvisibleRun(p *passage, where Place) string {
	limit := 4
	if where == Result {
		limit = 8
	}
	run, start := 0, 0
	var previous rune
	for i, r := range p.raw {
		switch {
		case !isInvisible(r):
			run = 0
		case r == 0xFE0F && previous == r: // emoji pickers repeat it
		default:
			if run == 0 {
				start = i
			}
			if run++; run == limit {
				return around(p.raw, start)
			}
		}
		previous = r
	}
	return ""
}

// findBidiOverride finds an override that turns letters against their own
// direction. One around a telephone number, as address books write, does not.
func findBidiOverride(p *passage, _ Place) string {
	const leftToRight, rightToLeft, pop = 0x202D, 0x202E, 0x202C
	var override rune
	start := 0
	for i, r := range p.raw {
		switch {
		case r == leftToRight, r == rightToLeft:
			override, start = r, i
		case r == pop, r == '\n':
			override = 0
		case override == rightToLeft && unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek),
			override == leftToRight && unicode.IsLetter(r) && unicode.In(r, unicode.Arabic, unicode.Hebrew):
			return around(p.raw, start)
		}
	}
	return ""
}

// around returns s from a little before i.
func around(s string, i int) string {
	const lead = 40
	start := max(0, i-lead)
	for start < i && !utf8.RuneStart(s[start]) {
		start++
	}
	return s[start:]
}
