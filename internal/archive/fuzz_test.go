//go:build unix

package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

var fuzzLimits = Limits{Bytes: 4000, Entries: 12}

// archivesOf reads words as layerOf does, and returns them as a tar stream and a zip
// file. A fuzzer seldom gets a changed name past either's checks.
func archivesOf(words string) (tarred, zipped []byte) {
	var tarOut, zipOut bytes.Buffer
	tarWriter, zipWriter := tar.NewWriter(&tarOut), zip.NewWriter(&zipOut)
	all := strings.Fields(words)
	for _, word := range all[:min(len(all), 2*fuzzLimits.Entries)] {
		h, content := file(word, int64(len(word))), word
		if name, to, ok := strings.Cut(word, "->"); ok {
			h, content = symlink(name, to), to
		} else if name, to, ok := strings.Cut(word, "=>"); ok {
			h = hardLink(name, to)
		} else if strings.HasSuffix(word, "/") {
			h, content = tar.Header{Typeflag: tar.TypeDir, Name: word}, ""
		}
		h.Mode = 0o6755
		if tarWriter.WriteHeader(&h) == nil { // not every name can be written
			_, _ = tarWriter.Write([]byte(content[:h.Size]))
		}
		entry := &zip.FileHeader{Name: h.Name}
		entry.SetMode(h.FileInfo().Mode())
		if w, err := zipWriter.CreateHeader(entry); err == nil {
			_, _ = w.Write([]byte(content))
		}
	}
	_, _ = tarWriter.Close(), zipWriter.Close()
	return tarOut.Bytes(), zipOut.Bytes()
}

// checkUnpacked holds unpack to its folder and its limits, whether or not it fails.
func checkUnpacked(t *testing.T, unpack func(dir string) error) {
	parent := t.TempDir()
	dir, secret := filepath.Join(parent, "in"), filepath.Join(parent, "secret")
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.WriteFile(secret, []byte("kept"), 0o600))
	_ = unpack(dir)
	beside, err := os.ReadDir(parent)
	if content, _ := os.ReadFile(secret); err != nil || len(beside) != 2 || string(content) != "kept" {
		t.Errorf("beside the folder are %v, and the secret is %q", beside, content)
	}
	outside, err := os.Stat(secret)
	must(t, err)
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer func() { _ = root.Close() }()
	var used Limits
	var count func(folder string)
	count = func(folder string) {
		opened, err := root.Open(folder)
		must(t, err)
		infos, err := opened.Readdir(0)
		must(t, err)
		must(t, opened.Close())
		for _, info := range infos {
			if info.Mode()&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink) != 0 || os.SameFile(info, outside) {
				t.Errorf("%q has the mode %v, or is the secret", info.Name(), info.Mode())
			}
			if used.Entries++; info.IsDir() {
				count(path.Join(folder, info.Name()))
			} else if info.Mode().IsRegular() {
				used.Bytes += info.Size()
			}
		}
	}
	if count("."); used.Bytes > fuzzLimits.Bytes || used.Entries > fuzzLimits.Entries {
		t.Errorf("it unpacked %+v", used)
	}
}

// checkStacked applies a layer twice, so that its whiteouts and links meet its own files.
func checkStacked(t *testing.T, layer []byte) {
	spool, err := os.Create(filepath.Join(t.TempDir(), "spool"))
	must(t, err)
	defer func() { _ = spool.Close() }()
	s := NewStack(spool, fuzzLimits)
	_, _ = s.Apply(bytes.NewReader(layer)), s.Apply(bytes.NewReader(layer))
	var used Limits
	folders := map[string]bool{"/": true}
	s.Walk(func(name string, e Entry) {
		if _, twice := folders[name]; twice || !folders[path.Dir(name)] || e.Mode.IsRegular() != (e.Content != nil) {
			t.Errorf("%q, which is %+v, comes twice or has no folder", name, e)
		}
		folders[name] = e.Mode.IsDir()
		if used.Entries++; e.Content != nil {
			used.Bytes += e.Content.Size()
		}
	})
	if used.Bytes > fuzzLimits.Bytes || used.Entries > fuzzLimits.Entries {
		t.Errorf("the stack holds %+v", used)
	}
}

func checkArchives(t *testing.T, tarred, zipped []byte) {
	checkUnpacked(t, func(dir string) error { return Untar(dir, bytes.NewReader(tarred), fuzzLimits) })
	checkUnpacked(t, func(dir string) error { return Unzip(dir, bytes.NewReader(zipped), int64(len(zipped)), fuzzLimits) })
	checkStacked(t, tarred)
}

func FuzzEntries(f *testing.F) {
	for _, seed := range []string{
		"a/b c/ d=>a/b a/.wh.b c/.wh..wh..opq", "up->.. up/secret", "s->../secret s h=>s", "h=>../secret", `..\secret`, "../new", "a->a a/b", "d/ l->/d l/e m=>l/e",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, words string) {
		tarred, zipped := archivesOf(words)
		checkArchives(t, tarred, zipped)
	})
}

func FuzzArchive(f *testing.F) {
	tarred, zipped := archivesOf("a/b l->a h=>a/b")
	f.Add(tarred)
	f.Add(zipped)
	f.Fuzz(func(t *testing.T, data []byte) { checkArchives(t, data, data) })
}
