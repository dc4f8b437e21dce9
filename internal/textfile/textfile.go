// Package textfile reads text files as people save them.
//
// Read and Decode give UTF-8 with LF line ends, whatever the editor wrote, and
// JSON accepts comments and trailing commas. Every error is an input fault, and
// none quotes a value from the file, which may hold secrets.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"proofcell/internal/fault"
)

// Read returns the decoded text of a file or pipe of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	data, err := ReadSaved(path, limit)
	if err != nil {
		return nil, err
	}
	text, err := Decode(data)
	if err != nil {
		return nil, fault.Input("%s: %w", path, err)
	}
	return text, nil
}

// ReadSaved is [Read] without the decoding.
func ReadSaved(path string, limit int64) ([]byte, error) {
	data, err := readAtMost(path, min(limit, math.MaxInt64-1)+1)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fault.Input("cannot read %s: %w", path, err)
	}
	if int64(len(data)) > limit {
		return nil, fault.Input("%s is larger than the limit of %d bytes", path, limit)
	}
	return data, nil
}

func readAtMost(path string, n int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	if info, err := f.Stat(); err == nil {
		data.Grow(int(min(info.Size(), n)) + bytes.MinRead)
	}
	_, err = data.ReadFrom(io.LimitReader(f, n))
	return data.Bytes(), errors.Join(err, f.Close())
}

// lineEnds are those other than LF. CR CR LF is what CRLF becomes when Windows writes it in text mode.
var lineEnds = []string{"\r\r\n", "\r\n", "\r"}

// Decode returns data as UTF-8 with LF line ends and no byte order mark. It
// takes UTF-8, UTF-16 in either byte order and Windows-1252, and refuses binary
// data. The result never shares memory with data.
func Decode(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return nil, fault.Input("the text is UTF-32: save it as UTF-8")
	}
	if order := utf16Order(data); order != nil {
		if len(data)%2 != 0 {
			return nil, fault.Input("the text looks like UTF-16 but ends in half a character: save it as UTF-8")
		}
		data = fromUTF16(data, order)
	} else if !utf8.Valid(data) {
		data = fromWindows1252(data)
	}
	data = bytes.Clone(bytes.TrimLeft(data, "\ufeff"))
	for _, end := range lineEnds {
		if bytes.Contains(data, []byte(end)) {
			data = bytes.ReplaceAll(data, []byte(end), []byte("\n"))
		}
	}
	if i := bytes.IndexByte(data, 0); i >= 0 {
		return nil, fault.Input("line %d holds a NUL byte, so this is not a text file", lineAt(data, i))
	}
	return data, nil
}

// utf16Order returns nil unless data is UTF-16. Without a byte order mark, the
// sign is the zero half of each ASCII character.
func utf16Order(data []byte) binary.ByteOrder {
	var zeros [2]int
	sample := data[:min(len(data), 4096)]
	for i, b := range sample {
		if b == 0 {
			zeros[i%2]++
		}
	}
	mostly := func(side int) bool {
		return zeros[side]*8 > len(sample) && zeros[side] > 8*zeros[1-side]
	}
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte("\xfe\xff")), mostly(0):
		return binary.BigEndian
	case mostly(1):
		return binary.LittleEndian
	}
	return nil
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

// fromWindows1252 converts only the bytes that are not UTF-8, so that a file
// which two editors wrote to reads well in both parts.
func fromWindows1252(data []byte) []byte {
	text := make([]byte, 0, len(data))
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		text = utf8.AppendRune(text, r)
		data = data[size:]
	}
	return text
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
