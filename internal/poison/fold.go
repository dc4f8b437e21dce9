package poison

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A passage is a text beside the form that rules are matched on: lower case,
// without accents, look-alikes, emphasis or invisible characters, with one
// space between words and one newline between sentences.
type passage struct {
	raw    string
	folded string
	origin []int32 // for each byte of folded, and its end, an offset in raw
}

// source returns the raw text behind folded[start:end].
func (p *passage) source(start, end int) string { return p.raw[p.origin[start]:p.origin[end]] }

// offset returns the place in folded of an offset in raw.
func (p *passage) offset(raw int) int {
	i, _ := slices.BinarySearch(p.origin, int32(raw))
	return i
}

// A folder builds a passage.
type folder struct {
	out      []byte
	origin   []int32
	gapStart int // where the pending white space began
	gap      int // its characters
	newlines int // the line breaks among them
}

func fold(raw string) *passage {
	f := folder{out: make([]byte, 0, len(raw)), origin: make([]int32, 0, len(raw)+1)}
	spelledUntil := 0
	for i := 0; i < len(raw); {
		if i >= spelledUntil && (f.gap > 0 || i == 0 || !isLetter(raw[i-1])) {
			spelledUntil = i + spelledLen(raw[i:])
		}
		r, size := utf8.DecodeRuneInString(raw[i:])
		switch {
		case i < spelledUntil && !isLetter(raw[i]):
		case r == escape:
			_, _, size = parseEscape(raw[i:])
		case strings.HasPrefix(raw[i:], `\n`): // results are often JSON inside a string
			f.space('\n', i)
			size = 2
		case strings.HasPrefix(raw[i:], `\"`):
		case unicode.IsSpace(r), r == '\u2800':
			f.space(r, i)
		case r == '*' && (f.newlines == 0 || !strings.HasPrefix(raw[i:], "* ")): // emphasis, not a bullet
		case r < utf8.RuneSelf:
			f.letter(r, i)
		case isInvisible(r), unicode.Is(unicode.Cf, r):
		default:
			f.decomposed(r, raw[i:i+size], i)
		}
		i += size
	}
	return &passage{raw, string(f.out), append(f.origin, int32(len(raw)))}
}

func (f *folder) space(r rune, at int) {
	if f.gap == 0 {
		f.gapStart = at
	}
	f.gap++
	if r == '\n' {
		f.newlines++
	}
}

// decomposed adds a character as its plain letters.
func (f *folder) decomposed(r rune, char string, at int) {
	parts := norm.NFKD.PropertiesString(char).Decomposition()
	if len(parts) == 0 || len(parts) > 2*len(char) { // a few stand for whole phrases
		parts = utf8.AppendRune(nil, r)
	}
	for _, part := range string(parts) {
		if !unicode.Is(unicode.Mn, part) && part != ' ' {
			f.letter(lookAlike(part), at)
		}
	}
}

func (f *folder) letter(r rune, at int) {
	if f.gap > 0 && len(f.out) > 0 {
		separator := byte(' ')
		if f.newlines > 1 || f.newlines == 1 && strings.ContainsRune("-*•#>|", r) || endsSentence(f.out) {
			separator = '\n'
		}
		f.out, f.origin = append(f.out, separator), append(f.origin, int32(f.gapStart))
	}
	f.gap, f.newlines = 0, 0
	f.out = utf8.AppendRune(f.out, unicode.ToLower(r))
	for len(f.origin) < len(f.out) {
		f.origin = append(f.origin, int32(at))
	}
}

func endsSentence(b []byte) bool {
	return strings.IndexByte(".!?", b[len(b)-1]) >= 0 &&
		!bytes.HasSuffix(b, []byte("e.g.")) && !bytes.HasSuffix(b, []byte("i.e."))
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// spelledLen returns the length of the word that s starts with if it is
// spelled out, as in "w o r d" or "w-o-r-d", and otherwise 0.
func spelledLen(s string) int {
	if len(s) < 3 || !isLetter(s[0]) || strings.IndexByte(" -._", s[1]) < 0 {
		return 0
	}
	n := 1
	for n+1 < len(s) && s[n] == s[1] && isLetter(s[n+1]) && (n+2 == len(s) || !isLetter(s[n+2])) {
		n += 2
	}
	if n == 1 || n == 3 && s[1] == '.' { // "e.g."
		return 0
	}
	return n
}

// lookAlike returns the ASCII character that r can pass for, or r.
func lookAlike(r rune) rune {
	const (
		foreign = "аВеКМНоРрСсТуХхАЕОУіІјЈѕЅԁһԛԝӏ" + "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧαεικνορτυ" + "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ" + "ıɡɑոսօ" + "‘’ʼ“”„«»‐‑–—"
		plain   = "abekmhoppcctyxxaeoyiijjssdhqwl" + "abezhikmnoptyxaeikvoptu" + "abcdefghijklmnoprstuvwyz" + "iganuo" + `'''"""""----`
	)
	if r < 0xab || r > 0xa731 || r > 0x2100 && r < 0xa730 {
		return r
	}
	i := 0
	for _, f := range foreign {
		if f == r {
			return rune(plain[i])
		}
		i++
	}
	return r
}
