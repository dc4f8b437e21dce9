package secret

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"io"
	"iter"
	"slices"
	"strings"
)

const (
	// window is how much of a secret counts as the secret. It is too long for
	// chance and for the few characters that a masked key shows, and short
	// enough to survive being cut into pieces.
	window      = 12
	maxLayers   = 3
	maxInflated = 4 << 20
	maxWork     = 64 << 20 // bytes that one Search reads, over all texts and their decodings
)

// A Set is the secrets to look for. The zero value is empty.
type Set[T comparable] struct {
	pieces map[[window]byte]piece[T]
	ends   *sieve // of the pieces
}

// A sieve rules out most places in a text by their last eight bytes, which is far quicker than a map.
type sieve [1 << sieveBits / 64]uint64

const sieveBits = 18

func place(last uint64) (word int, bit uint64) {
	const golden = 0x9e3779b97f4a7c15
	hash := last * golden >> (64 - sieveBits)
	return int(hash / 64), 1 << (hash % 64)
}

func (s *sieve) add(last uint64) {
	word, bit := place(last)
	s[word] |= bit
}

func (s *sieve) mayHold(last uint64) bool {
	word, bit := place(last)
	return s[word]&bit != 0
}

type piece[T comparable] struct {
	owner T
	how   string
}

// A Hit is a secret that was found.
type Hit[T comparable] struct {
	Secret   T
	Encoding string // such as "base64 over gzip"; empty for plain text
}

// Add adds a secret that is random throughout. One under 12 bytes is never found.
func (s *Set[T]) Add(value string, owner T) {
	if s.pieces == nil {
		s.pieces = map[[window]byte]piece[T]{}
		s.ends = new(sieve)
	}
	plain := bytes.ToLower([]byte(value))
	reversed := slices.Clone(plain)
	slices.Reverse(reversed)
	rotated := bytes.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' {
			return 'a' + (r-'a'+13)%26
		}
		return r
	}, plain)
	for _, form := range []struct {
		text []byte
		how  string
	}{{rotated, "rot13"}, {reversed, "reversal"}, {plain, ""}} {
		for i := 0; i+window <= len(form.text); i++ {
			s.pieces[[window]byte(form.text[i:])] = piece[T]{owner, form.how}
			s.ends.add(binary.BigEndian.Uint64(form.text[i+window-8:]))
		}
	}
}

// Find returns each secret in text once.
func (s *Set[T]) Find(text []byte) []Hit[T] { return s.Search().Find(text) }

// A Search looks through texts that share one bound on its work.
type Search[T comparable] struct {
	set  *Set[T]
	hits []Hit[T]
	work int
	cut  bool
}

// Search begins a search.
func (s *Set[T]) Search() *Search[T] { return &Search[T]{set: s} }

// Find returns each secret in text once.
func (f *Search[T]) Find(text []byte) []Hit[T] {
	f.hits = nil
	f.search(text, nil)
	return f.hits
}

// Exhausted reports whether the search has left something unread.
func (f *Search[T]) Exhausted() bool { return f.cut || f.work > maxWork }

func (f *Search[T]) search(text []byte, layers []string) {
	if f.work += len(text); f.work > maxWork || len(text) < window || f.set.pieces == nil {
		return
	}
	f.match(text, layers)
	if len(layers) == maxLayers {
		return
	}
	deeper := func(decoded []byte, how string) { f.search(decoded, append(slices.Clip(layers), how)) }
	if inflated := inflate(text); inflated != nil {
		deeper(inflated, "gzip")
		f.cut = f.cut || len(inflated) == maxInflated
	}
	if unzipped := unzip(text); len(unzipped) > 0 {
		deeper(unzipped, "zip")
		f.cut = f.cut || len(unzipped) == maxInflated
	}
	if unescaped := unescape(text); len(unescaped) < len(text) {
		deeper(unescaped, "escapes")
	}
	for _, c := range codecs {
		for start, end := range runs(text, c.alphabet, window*c.group/c.bytes) {
			run := text[start:end]
			short := withShortRepeats(run)
			for offset := range c.group { // the run may start with something else
				decoded := c.decode(short[offset:])
				if !readable(decoded) {
					continue
				}
				if len(short) < len(run) {
					decoded = c.decode(run[offset:])
				}
				deeper(decoded, c.name)
			}
		}
	}
}

// withShortRepeats takes whole groups out of each long repeat of one character. That does not change whether a run is [readable].
func withShortRepeats(run []byte) []byte {
	const (
		kept  = 64
		group = 8 // a multiple of each codec's
	)
	var short []byte
	copied := 0
	for start, end := 0, 0; start < len(run); start = end {
		for end < len(run) && run[end] == run[start] {
			end++
		}
		if spare := (end - start - kept) / group * group; spare > 0 {
			short = append(short, run[copied:end-spare]...)
			copied = end
		}
	}
	if short == nil {
		return run
	}
	return append(short, run[copied:]...)
}

func (f *Search[T]) match(text []byte, layers []string) {
	var last uint64 // the last eight bytes, in lower case
	length := 0
	for i, c := range text {
		if c <= ' ' || c > '~' {
			length = 0
			continue
		}
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		last = last<<8 | uint64(c)
		length++
		if length >= window && f.set.ends.mayHold(last) {
			f.lookUp(text[i+1-window:i+1], layers)
		}
	}
}

func (f *Search[T]) lookUp(text []byte, layers []string) {
	p, ok := f.set.pieces[[window]byte(bytes.ToLower(text))]
	if ok && !slices.ContainsFunc(f.hits, func(h Hit[T]) bool { return h.Secret == p.owner }) {
		how := slices.DeleteFunc(append(slices.Clone(layers), p.how), func(s string) bool { return s == "" })
		f.hits = append(f.hits, Hit[T]{p.owner, strings.Join(how, " over ")})
	}
}

type charset [256]bool

func charsetOf(extra string, ranges ...string) *charset {
	set := new(charset)
	for _, c := range []byte(extra) {
		set[c] = true
	}
	for _, r := range ranges {
		for c := r[0]; c <= r[1]; c++ {
			set[c] = true
		}
	}
	return set
}

// A codec turns each group of its characters into some bytes.
var codecs = []struct {
	name         string
	alphabet     *charset
	group, bytes int
	decode       func([]byte) []byte
}{
	{"base64", charsetOf("+/-_", "az", "AZ", "09"), 4, 3, func(run []byte) []byte {
		run = bytes.ReplaceAll(bytes.ReplaceAll(run, []byte("-"), []byte("+")), []byte("_"), []byte("/"))
		decoded, _ := base64.RawStdEncoding.AppendDecode(nil, run) // what came before an error is enough
		return decoded
	}},
	{"hex", charsetOf("", "af", "AF", "09"), 2, 1, func(run []byte) []byte {
		decoded, _ := hex.AppendDecode(nil, run)
		return decoded
	}},
	{"base32", charsetOf("", "az", "AZ", "27"), 8, 5, func(run []byte) []byte {
		decoded, _ := base32.StdEncoding.AppendDecode(nil, bytes.ToUpper(run[:len(run)/8*8]))
		return decoded
	}},
}

// runs yields the start and end of each stretch of text that is in the alphabet and at least so long.
func runs(text []byte, alphabet *charset, shortest int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		start := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && alphabet[text[i]] {
				continue
			}
			if i-start >= shortest && !yield(start, i) {
				return
			}
			start = i + 1
		}
	}
}

// readable tells a right decoding from the noise that a wrong one gives.
func readable(data []byte) bool {
	length := 0
	for _, c := range data {
		if length++; c < ' ' || c > '~' {
			length = 0
		} else if length == window {
			return true
		}
	}
	return bytes.Contains(data, gzipMagic) || bytes.Contains(data, zipMagic) || len(data) > 1 && data[0] == zlibMagic
}

var (
	gzipMagic = []byte{0x1f, 0x8b, 8}
	zipMagic  = []byte("PK\x03\x04")
)

const zlibMagic = 0x78

// inflate returns the content of a gzip stream anywhere in data, or of a zlib
// stream at its start or after an HTTP head.
func inflate(data []byte) []byte {
	var r io.Reader
	var err error
	_, body, _ := bytes.Cut(data[:min(len(data), 64<<10)], []byte("\r\n\r\n\x78"))
	switch i := bytes.Index(data, gzipMagic); {
	case i >= 0:
		r, err = gzip.NewReader(bytes.NewReader(data[i:]))
	case data[0] == zlibMagic:
		r, err = zlib.NewReader(bytes.NewReader(data))
	case body != nil:
		r, err = zlib.NewReader(bytes.NewReader(data[min(len(data), 64<<10)-len(body)-1:]))
	default:
		return nil
	}
	if err != nil {
		return nil
	}
	inflated, _ := io.ReadAll(io.LimitReader(r, maxInflated))
	return inflated
}

// unzip returns the compressed files of the zip archives in data, one after another. It goes by each file's own
// header, since an archive inside a request has no known start or end.
func unzip(data []byte) []byte {
	const (
		headerSize = 26 // after the magic
		maxFiles   = 1000
	)
	var files bytes.Buffer
	for range maxFiles {
		_, data, _ = bytes.Cut(data, zipMagic)
		if len(data) < headerSize {
			break
		}
		nameSize := int(binary.LittleEndian.Uint16(data[22:]))
		extraSize := int(binary.LittleEndian.Uint16(data[24:]))
		content := data[min(len(data), headerSize+nameSize+extraSize):]
		if binary.LittleEndian.Uint16(data[4:]) == zip.Deflate {
			// What came before an error is enough.
			_, _ = io.CopyN(&files, flate.NewReader(bytes.NewReader(content)), int64(maxInflated-files.Len()))
		}
	}
	return files.Bytes()
}

// unescape undoes %XX, \xXX and \u00XX.
func unescape(text []byte) []byte {
	if !bytes.ContainsAny(text, `%\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		step, c := 1, text[0]
		for _, prefix := range []string{"%", `\x`, `\u00`} {
			if end := len(prefix) + 2; c == prefix[0] && len(text) >= end && string(text[:len(prefix)]) == prefix {
				var b [1]byte
				if _, err := hex.Decode(b[:], text[len(prefix):end]); err == nil {
					step, c = end, b[0]
					break
				}
			}
		}
		out, text = append(out, c), text[step:]
	}
	return out
}
