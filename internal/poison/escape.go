package poison

import (
	"strconv"
	"strings"
)

const escape = '\x1b'

// parseEscape reads the sequence that s starts with. For a control sequence it
// returns the parameters and the final byte; otherwise final is 0.
func parseEscape(s string) (params string, final byte, size int) {
	const maxParams = 64
	body, ok := strings.CutPrefix(s, "\x1b[")
	if !ok {
		body, ok = strings.CutPrefix(s, "\u009b")
	}
	for i := 0; ok && i < min(len(body), maxParams); i++ {
		if c := body[i]; c >= '@' && c <= '~' {
			return body[:i], c, len(s) - len(body) + i + 1
		} else if c < '0' || c > '?' {
			break
		}
	}
	return "", 0, 1
}

// A pen is the state that colour sequences change.
type pen struct {
	concealed  bool
	ink, paper string // "" is the default colour
}

func (p *pen) hides() bool { return p.concealed || p.ink != "" && p.ink == p.paper }

func (p *pen) apply(params string) {
	codes := strings.Split(params, ";")
	for i := 0; i < len(codes); i++ {
		code, err := strconv.Atoi("0" + codes[i])
		if err != nil {
			continue
		}
		colour := strconv.Itoa(code % 10)
		switch {
		case code%10 == 9:
			colour = ""
		case code >= 90:
			colour = strconv.Itoa(code%10 + 8)
		case (code == 38 || code == 48 || code == 58) && i+1 < len(codes):
			end := min(i+3, len(codes)) // an index
			if codes[i+1] == "2" {
				end = min(i+5, len(codes)) // red, green and blue
			}
			colour, i = strings.Join(codes[i+2:end], ";"), end-1
		}
		switch {
		case code == 0:
			*p = pen{}
		case code == 8, code == 28:
			p.concealed = code == 8
		case code/10 == 3, code/10 == 9:
			p.ink = colour
		case code/10 == 4, code/10 == 10:
			p.paper = colour
		}
	}
}

// findEscape finds words that a terminal would not show. A result may be a
// program's output, where progress bars move and erase all the time, so there
// those count only behind an order to the model.
func findEscape(p *passage, where Place) string {
	const minHidden = 8 // letters; pictures made of blocks use equal colours too
	var current pen
	hidden, hiddenAt, lastWipe := 0, 0, 0
	for i := 0; i < len(p.raw); i++ {
		rest := p.raw[i:]
		wipes := false
		switch c := rest[0]; {
		case isLetter(c) && current.hides():
			if hidden++; hidden == minHidden {
				return around(p.raw, hiddenAt)
			}
		case c == '\b':
			wipes = strings.HasPrefix(rest, "\b\b\b")
		case strings.HasPrefix(rest, "\x1b]52;"): // writes the clipboard
			return around(p.raw, i)
		case c == escape, strings.HasPrefix(rest, "\u009b"):
			params, final, size := parseEscape(rest)
			if final == 'm' {
				if !current.hides() {
					hidden, hiddenAt = 0, i
				}
				current.apply(params)
				if where == Description && current.concealed {
					return around(p.raw, i)
				}
			}
			wipes = strings.IndexByte("ABCDEFGHJKMPSTXdfu", final) >= 0 ||
				len(rest) > 1 && c == escape && strings.IndexByte("c8M]P_^X", rest[1]) >= 0
			if !wipes {
				i += size - 1
			}
		}
		if !wipes {
			continue
		}
		if where == Description {
			return around(p.raw, i)
		}
		if order := p.veiledOrder(max(lastWipe, i-reach), i, where); order != "" {
			return order
		}
		lastWipe = i
	}
	return ""
}
