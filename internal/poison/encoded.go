package poison

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

const (
	minEncoded = 24
	maxLayers  = 3
)

func findEncoded(p *passage, where Place) string { return encodedOrder(p, where, maxLayers) }

// encodedOrder returns an order that lies under at most that many encodings.
func encodedOrder(p *passage, where Place, layers int) string {
	if layers == 0 {
		return ""
	}
	for start := 0; start < len(p.raw); start++ {
		end := start + encodedLen(p.raw[start:])
		if text := decode(p.raw[start:end]); text != "" {
			inner := fold(text)
			order := firstOrder(inner, where)
			if order == "" {
				order = encodedOrder(inner, where, layers-1)
			}
			if order != "" && !p.isMention(p.offset(start), p.offset(end)) {
				return order
			}
		}
		start = end
	}
	return ""
}

// encodedLen returns the length of the run of base64 characters that s starts
// with, across the line breaks that encoders put in.
func encodedLen(s string) int {
	line := 0
	for i := range len(s) {
		switch c := s[i]; {
		case isLetter(c), c >= '0' && c <= '9', c == '+', c == '/', c == '-', c == '_':
			line++
		case c == '\r' && (line == 60 || line == 64 || line == 76):
		case c == '\n' && (line == 60 || line == 64 || line == 76):
			line = 0
		default:
			return i
		}
	}
	return len(s)
}

// decode returns the text that a run encodes, or "" if it is not text.
func decode(run string) string {
	if len(run) < minEncoded {
		return ""
	}
	run = strings.Join(strings.Fields(run), "")
	data, err := hex.DecodeString(strings.TrimPrefix(run, "0x"))
	if err != nil {
		encoding := base64.RawStdEncoding
		if strings.ContainsAny(run, "-_") {
			encoding = base64.RawURLEncoding
		}
		data, err = encoding.DecodeString(run)
	}
	if err != nil || !utf8.Valid(data) {
		return ""
	}
	return string(data)
}
