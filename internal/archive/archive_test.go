//go:build unix

package archive

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var roomy = Limits{Bytes: 1000, Entries: 10}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(name string, size int64) tar.Header {
	return tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o644}
}

func symlink(name, to string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: to}
}

func hardLink(name, to string) tar.Header {
	return tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: to}
}

func stream(t *testing.T, headers ...tar.Header) *bytes.Buffer {
	t.Helper()
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, h := range headers {
		must(t, w.WriteHeader(&h))
		_, err := w.Write(bytes.Repeat([]byte("x"), int(h.Size)))
		must(t, err)
	}
	must(t, w.Close())
	return &b
}

func TestUntarRefuses(t *testing.T) {
	outside := t.TempDir()
	secret := filepath.Join(outside, "secret")
	must(t, os.WriteFile(secret, []byte("kept"), 0o600))
	padded := file("a", 0)
	padded.PAXRecords = map[string]string{"comment": strings.Repeat("x", 2*maxHeader)}

	for name, c := range map[string]struct {
		entries []tar.Header
		want    string
	}{
		"parent":            {[]tar.Header{file("a/../../b", 1)}, "leads out"},
		"absolute":          {[]tar.Header{file(secret, 1)}, "leads out"},
		"through a link":    {[]tar.Header{symlink("a", outside), file("a/secret", 1)}, "not a folder"},
		"inner link":        {[]tar.Header{file("d/f", 1), symlink("a", "d"), file("a/g", 1)}, "not a folder"},
		"link over folder":  {[]tar.Header{file("d/f", 1), symlink("d", outside)}, "replace a folder"},
		"hard link out":     {[]tar.Header{hardLink("a", secret)}, "no file of the archive"},
		"hard link by link": {[]tar.Header{symlink("d", outside), hardLink("a", "d/secret")}, "no file of the archive"},
		"hard link to link": {[]tar.Header{symlink("s", secret), hardLink("a", "s")}, "no file of the archive"},
		"bytes":             {[]tar.Header{file("a", 600), file("b", 600)}, "limit of 1000 bytes"},
		"bytes by link":     {[]tar.Header{file("a", 600), hardLink("b", "a")}, "limit of 1000 bytes"},
		"implied folders":   {[]tar.Header{file(strings.Repeat("d/", 10)+"f", 0)}, "limit of 10 entries"},
		"depth":             {[]tar.Header{file(strings.Repeat("d/", maxDepth)+"f", 0)}, "levels"},
		"headers":           {[]tar.Header{padded}, "headers are over"},
	} {
		t.Run(name, func(t *testing.T) {
			err := Untar(t.TempDir(), stream(t, c.entries...), roomy)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
			if got, _ := os.ReadFile(secret); string(got) != "kept" {
				t.Errorf("the file outside now holds %q", got)
			}
		})
	}
}

func TestUntarTamesEntries(t *testing.T) {
	dir, secret := t.TempDir(), filepath.Join(t.TempDir(), "secret")
	must(t, Untar(dir, stream(t,
		tar.Header{Typeflag: tar.TypeReg, Name: "setuid", Mode: 0o6755},
		tar.Header{Typeflag: tar.TypeDir, Name: "closed/"},
		tar.Header{Typeflag: tar.TypeChar, Name: "device"},
		tar.Header{Typeflag: tar.TypeFifo, Name: "pipe"},
		symlink("replaced", secret), file("replaced", 3), hardLink("twin", "replaced"),
	), roomy))

	want := map[string]fs.FileMode{"setuid": 0o755, "closed": fs.ModeDir | 0o700, "replaced": 0o644, "twin": 0o644}
	entries, err := os.ReadDir(dir)
	must(t, err)
	if len(entries) != len(want) {
		t.Errorf("unpacked %v, want %v", entries, want)
	}
	for _, e := range entries {
		info, err := e.Info()
		must(t, err)
		if info.Mode() != want[e.Name()] {
			t.Errorf("%s has mode %v, want %v", e.Name(), info.Mode(), want[e.Name()])
		}
	}
	if _, err := os.Lstat(secret); err == nil {
		t.Error("a file was written through a link")
	}
}

func TestUntarReportsACutStream(t *testing.T) {
	b := stream(t, file("a", 900))
	b.Truncate(700)
	if err := Untar(t.TempDir(), b, roomy); err == nil || !strings.Contains(err.Error(), "unexpected EOF") {
		t.Errorf("got %v, want an unexpected EOF", err)
	}
}

func TestRoundTrip(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	long := "d/" + strings.Repeat("n", 200)
	must(t, Untar(first, stream(t, file(long, 512), file("a", 0), symlink("d/out", "/etc")), roomy))

	var packed, again bytes.Buffer
	must(t, Tar(&packed, first))
	must(t, Untar(second, bytes.NewReader(packed.Bytes()), roomy))
	must(t, Tar(&again, second))
	if !bytes.Equal(packed.Bytes(), again.Bytes()) {
		t.Error("equal trees gave different streams")
	}
	if to, err := os.Readlink(filepath.Join(second, "d/out")); to != "/etc" {
		t.Errorf("the link leads to %q (%v)", to, err)
	}
	if got, err := os.ReadFile(filepath.Join(second, long)); len(got) != 512 {
		t.Errorf("the file has %d bytes (%v)", len(got), err)
	}
}
