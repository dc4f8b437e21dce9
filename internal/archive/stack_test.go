package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// layerOf packs words of the forms FILE, FOLDER/, LINK->TO and HARD=>TO. A file holds its name.
func layerOf(t *testing.T, words string) io.Reader {
	t.Helper()
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for word := range strings.FieldsSeq(words) {
		h := &tar.Header{Name: word, Typeflag: tar.TypeReg, Size: int64(len(word))}
		if name, to, ok := strings.Cut(word, "->"); ok {
			h = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: to}
		} else if name, to, ok := strings.Cut(word, "=>"); ok {
			h = &tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: to}
		} else if strings.HasSuffix(word, "/") {
			h = &tar.Header{Name: word, Typeflag: tar.TypeDir}
		}
		if err := w.WriteHeader(h); err != nil {
			t.Fatal(err)
		}
		if _, err := io.WriteString(w, word[:h.Size]); err != nil {
			t.Fatal(err)
		}
	}
	return &packed
}

func TestStack(t *testing.T) {
	for name, c := range map[string]struct {
		layers     []string
		want, fail string
	}{
		"whiteout":       {layers: []string{"a/b a/c d", "a/.wh.b .wh.d"}, want: "/a /a/c=a/c"},
		"opaque":         {layers: []string{"a/old a/sub/old", "a/sub/new a/.wh..wh..opq a/new"}, want: "/a /a/new=a/new /a/sub /a/sub/new=a/sub/new"},
		"replaced":       {layers: []string{"a/b c", "a c/"}, want: "/a=a /c"},
		"through a link": {layers: []string{"usr/ lib->/usr up->../..", "lib/x up/y"}, want: "/lib->/usr /up->../.. /usr /usr/x=lib/x /y=up/y"},
		"hard links":     {layers: []string{"a b=>a c=>a d/e=>a", ".wh.a"}, want: "/b=a /c->b /d /d/e=a"},
		"escape":         {layers: []string{"../a"}, fail: "leads out"},
		"loop":           {layers: []string{"a->a a/b"}, fail: "too many"},
		"host's file":    {layers: []string{"a=>/etc/passwd"}, fail: "no file of the image"},
		"too large":      {layers: []string{strings.Repeat("a", 60), strings.Repeat("b", 60)}, fail: "100 bytes"},
		"too many":       {layers: []string{strings.Repeat("a/", 30)}, fail: "20 entries"},
	} {
		t.Run(name, func(t *testing.T) {
			spool, err := os.Create(filepath.Join(t.TempDir(), "spool"))
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = spool.Close() }()
			s := NewStack(spool, Limits{Bytes: 100, Entries: 20})
			for _, words := range c.layers {
				err = s.Apply(layerOf(t, words))
			}
			if c.fail != "" || err != nil {
				if err == nil || c.fail == "" || !strings.Contains(err.Error(), c.fail) {
					t.Errorf("got %v, want %q", err, c.fail)
				}
				return
			}
			var got []string
			s.Walk(func(name string, e Entry) {
				if e.Content != nil {
					content, _ := io.ReadAll(io.NewSectionReader(e.Content, 0, e.Content.Size()))
					name += "=" + string(content)
				} else if e.Link != "" {
					name += "->" + e.Link
				}
				got = append(got, name)
			})
			if diff := cmp.Diff(strings.Fields(c.want), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestUnzipRefuses(t *testing.T) {
	outside := t.TempDir()
	for want, names := range map[string][]string{
		"leads out": {`..\a`}, "not a folder": {"link", "link/a"}, "bytes": strings.Fields("a b c"), "entries": {"a/b/c/d/e"},
	} {
		var packed bytes.Buffer
		w := zip.NewWriter(&packed)
		for _, name := range names {
			h := &zip.FileHeader{Name: name, Method: zip.Deflate}
			if name == "link" {
				h.SetMode(fs.ModeSymlink)
			}
			entry, err := w.CreateHeader(h)
			if err == nil {
				_, err = io.WriteString(entry, outside)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		err := Unzip(t.TempDir(), bytes.NewReader(packed.Bytes()), int64(packed.Len()), Limits{Bytes: int64(2 * len(outside)), Entries: 4})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", names, err, want)
		}
	}
	if entries, _ := os.ReadDir(outside); len(entries) > 0 {
		t.Errorf("%v was written through a link", entries)
	}
}

// A tally counts the bytes that are read.
type tally struct {
	io.ReaderAt
	bytes int
}

func (c *tally) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes += len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

func TestUnzipStopsReadingAnOverlongIndex(t *testing.T) {
	for want, c := range map[string]struct {
		entries int
		comment string
	}{
		"limit of 2000 entries":             {60_000, ""},
		"list of entries is over the limit": {1200, strings.Repeat("x", 60_000)},
	} {
		var packed bytes.Buffer
		packed.Grow(c.entries * (100 + len(c.comment)))
		w := zip.NewWriter(&packed)
		for range c.entries {
			if _, err := w.CreateRaw(&zip.FileHeader{Name: "a/", Comment: c.comment}); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		in := &tally{ReaderAt: bytes.NewReader(packed.Bytes())}
		err := Unzip(t.TempDir(), in, int64(packed.Len()), Limits{Entries: 2000})
		if index := c.entries * (46 + len(c.comment)); err == nil || !strings.Contains(err.Error(), want) || in.bytes >= index {
			t.Errorf("got %v after %d bytes, want %q before %d", err, in.bytes, want, index)
		}
	}
}
