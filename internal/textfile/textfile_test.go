package textfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"proofcell/internal/fault"
)

func wide(s string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func wantFault(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !fault.IsInput(err) {
		t.Fatalf("got %v, want an input fault with %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func TestDecode(t *testing.T) {
	const want = "café €\nb\n"
	for name, data := range map[string]string{
		"clean":        want,
		"BOM":          "\ufeff" + want,
		"CRLF":         "café €\r\nb\r\n",
		"CR":           "café €\rb\r",
		"doubled CR":   "café €\r\r\nb\r\r\n",
		"LE":           wide(want, binary.LittleEndian),
		"BE":           wide(want, binary.BigEndian),
		"LE with BOM":  wide("\ufeffcafé €\r\nb\r\n", binary.LittleEndian),
		"BE with BOM":  wide("\ufeff"+want, binary.BigEndian),
		"Windows-1252": "caf\xe9 \x80\nb\n",
		"mixed":        "café \x80\nb\n",
	} {
		if got, err := Decode([]byte(data)); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for data, cause := range map[string]string{
		"some text\nand then \x00": "line 2 holds a NUL",
		"\xff\xfea\x00b":           "half a character",
		"\xff\xfe\x00\x00":         "UTF-32",
	} {
		_, err := Decode([]byte(data))
		wantFault(t, err, cause)
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "list.csv")
	if err := os.WriteFile(path, []byte("a\r\nb"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path, 4); err != nil || string(got) != "a\nb" {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := Read(path, 3)
	wantFault(t, err, path, "limit of 3 bytes")
	_, err = Read(dir, 3)
	wantFault(t, err, dir)
	_, err = Read(path+"x", 3)
	wantFault(t, err, path)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not wrap ErrNotExist", err)
	}
}

func TestJSON(t *testing.T) {
	const text = "\ufeff// it's \"a\r\n{\u00a0/* [ */ \"a\": [\"//\u00a0\\\"\",],} // end"
	data := []byte(text)
	var v struct{ A []string }
	if err := JSON(data, &v); err != nil || len(v.A) != 1 || v.A[0] != "//\u00a0\"" {
		t.Errorf("got %q, %v", v.A, err)
	}
	if string(data) != text {
		t.Error("the input was changed")
	}
}

func TestJSONErrors(t *testing.T) {
	for _, tt := range []struct{ text, line, cause string }{
		{" // nothing\n", "", "empty"},
		{"{\n\"a\": []\n\"b\": 2}", "line 3", "comma"},
		{"{\r\"a\": hunter2}", "line 2", "double quotes"},
		{"{\n'a': 1}", "line 2", "straight double quotes"},
		{"{\n“a”: 1}", "line 2", "straight double quotes"},
		{"{\n\"a\": \"C:\\Users\\hunter2\"}", "line 2", "backslash"},
		{"{\n\"a\": \"hunter2,\n\"b\": 1}", "line 2", "not closed"},
		{"{\n\"a\": [\n\n", "line 2", "ends early"},
		{"{}\n/* x", "line 2", "comment"},
		{"{\n\n\"a\": \"hunter2\"}", "line 3", "must be a list"},
		{strings.Repeat(`["]",`, 1<<16), "line 1", "nested"},
	} {
		var v struct{ A []string }
		err := JSON([]byte(tt.text), &v)
		wantFault(t, err, tt.line, tt.cause)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q quotes a value", err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\n", "\xff\xfea\x00", "\x00a\x00b", "caf\xe9"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err != nil {
			wantFault(t, err)
			return
		}
		again, err := Decode(text)
		if err != nil || !utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00") || !bytes.Equal(again, text) {
			t.Errorf("%q is not clean: %v", text, err)
		}
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,],}`, "/**/1//", `"\`, `["\"/*"]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var raw json.RawMessage
		if err := JSON(data, &raw); err != nil {
			wantFault(t, err)
			if json.Valid(data) && len(data) < maxDepth {
				t.Errorf("standard JSON was refused: %v", err)
			}
		} else if !json.Valid(raw) {
			t.Errorf("%q is not standard JSON", raw)
		}
	})
}
