package secret

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

const value = "k7q2mx9vb4nz8wd3hf6jt5rc"

func compress[W io.WriteCloser](open func(io.Writer) W, text string) string {
	var b bytes.Buffer
	w := open(&b)
	_, _ = io.WriteString(w, text+strings.Repeat(" and more", 50))
	_ = w.Close()
	return b.String()
}

func zipped(texts ...string) string {
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	for i, text := range texts {
		file, _ := archive.Create(fmt.Sprint(i))
		_, _ = io.WriteString(file, text+strings.Repeat(" and more", 50))
	}
	_ = archive.Close()
	return b.String()
}

func TestFind(t *testing.T) {
	var set Set[string]
	set.Add(value, "key")
	set.Add("p3ga8yu1se6lo0ic4tb9xd2w", "other")
	reversed := []byte(value)
	slices.Reverse(reversed)
	b64 := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	for text, want := range map[string]string{
		"token=" + value:                        "",
		strings.ToUpper(value[5:19]):            "",
		"Basic " + b64("app:"+value):            "base64",
		"/collect/x" + b64("ab"+value):          "base64",
		"?d=" + b64(b64("A="+value)):            "base64 over base64",
		"f" + hex.EncodeToString([]byte(value)): "hex",
		strings.ToLower(base32.StdEncoding.EncodeToString([]byte("x" + value))): "base32",
		strings.ReplaceAll(fmt.Sprintf(" % x", value), " ", "%"):                "escapes",
		string(reversed):           "reversal",
		"x7d2zk9io4am8jq3us6wg5ep": "rot13",
		"--part\r\n\r\n" + zipped("first", value) + "\r\n--part--":   "zip",
		`{"file":"` + b64(zipped(value)) + `"}`:                      "base64 over zip",
		"d=" + b64(compress(gzip.NewWriter, value)):                  "base64 over gzip",
		b64(strings.Repeat("\x00", 5001) + value):                    "base64",
		hex.EncodeToString([]byte(strings.Repeat("D", 999) + value)): "hex",
		"POST / HTTP/1.1\r\n\r\n" + compress(zlib.NewWriter, value):  "gzip",
	} {
		if got := set.Find([]byte(text)); len(got) != 1 || got[0] != (Hit[string]{"key", want}) {
			t.Errorf("in %q it found %v, want the key by %q", text, got, want)
		}
	}
	for _, text := range []string{"", value[:4] + "…" + value[20:], value[:11], b64("nothing of interest in here")} {
		if got := set.Find([]byte(text)); len(got) > 0 {
			t.Errorf("in %q it found %v", text, got)
		}
	}
}

func TestASearchSaysWhenItGivesUp(t *testing.T) {
	var set Set[string]
	set.Add(value, "key")
	for size, want := range map[int]bool{maxInflated - 1000: false, maxInflated: true} {
		search := set.Search()
		if search.Find([]byte(compress(gzip.NewWriter, strings.Repeat(" ", size)))); search.Exhausted() != want {
			t.Errorf("after %d inflated bytes it says %v", size, !want)
		}
	}
}

func FuzzFind(f *testing.F) {
	var set Set[int]
	set.Add(value, 1)
	f.Add([]byte("%41\\u00 \x1f\x8b\x08 AAAAAAAAAAAAAAAAAAAAAAAAAAAA\r\n\r\nx"))
	f.Fuzz(func(t *testing.T, noise []byte) {
		if len(set.Find(append(noise, value...))) != 1 {
			t.Error("noise hid a plain secret")
		}
	})
}
