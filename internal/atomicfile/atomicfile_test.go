package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestCopyReplacesAndSparesLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(
		Write("file", strings.NewReader("old"), 0o600),
		Write("source", strings.NewReader("new"), 0o600),
		os.Link("file", "link"),
		Copy("file", "source", 0o666),
	); err != nil {
		t.Fatal(err)
	}
	wantContent(t, "file", "new")
	wantContent(t, "link", "old")
	if info, err := os.Stat("file"); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o666 {
		t.Errorf("got %v, %v, want mode 0666", info, err)
	}
}

func TestFailedWriteChangesNothing(t *testing.T) {
	dir := t.TempDir()
	path, broken := filepath.Join(dir, "file"), errors.New("broken")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Write(path, io.MultiReader(strings.NewReader("part"), iotest.ErrReader(broken)), 0o600); !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
	wantContent(t, path, "old")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
