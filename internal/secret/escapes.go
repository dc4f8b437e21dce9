package secret

import (
	"encoding/json"
	"html"
	"net/url"
	"strings"

	"proofcell/internal/lazy"
)

// escape matches one of a URL, a quoted string or HTML, or a terminal's change of colour.
var escape = lazy.Regexp(`(?:%|\\x)[[:xdigit:]]{2}|(?i:\\ud[89ab][[:xdigit:]]{2})?\\u[[:xdigit:]]{4}|\\[nrt"'\\/]|&#?\w{2,6};|\x1b\[[\d;]*m`)

// unescapeMapped undoes one layer of escapes. For each byte of the result, and for its end, it gives the offset in text.
func unescapeMapped(text string) (plain string, offsets []int) {
	matches := escape().FindAllStringIndex(text, -1)
	if len(matches) == 0 {
		return text, nil
	}
	var out strings.Builder
	done := 0
	copyTo := func(end int) {
		out.WriteString(text[done:end])
		for ; done < end; done++ {
			offsets = append(offsets, done)
		}
	}
	for _, match := range matches {
		copyTo(match[0])
		meant := unescapeOne(text[match[0]:match[1]])
		out.WriteString(meant)
		for range len(meant) {
			offsets = append(offsets, done)
		}
		done = match[1]
	}
	copyTo(len(text))
	return out.String(), append(offsets, len(text))
}

func unescapeOne(s string) string {
	switch {
	case s[0] == '\x1b':
		return ""
	case s[0] == '&':
		return html.UnescapeString(s)
	case s[0] == '%' || s[1] == 'x':
		meant, _ := url.PathUnescape("%" + s[len(s)-2:]) // the pattern has checked it
		return meant
	}
	var meant string
	if json.Unmarshal([]byte(`"`+s+`"`), &meant) != nil {
		return s[1:]
	}
	return meant
}
