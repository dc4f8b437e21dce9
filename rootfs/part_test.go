//go:build linux

package rootfs

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"proofcell/internal/cache"
)

func newStore(t *testing.T) *cache.Store {
	t.Helper()
	store, err := cache.At(t.TempDir())
	Must(t, err)
	return store
}

func sample() fileSet {
	files := newFileSet("/empty")
	files.addData("/block", bytes.Repeat([]byte("b"), blockSize))
	files.addData("/!first", nil)
	files.addData("/script", []byte("#!/bin/sh\n"))
	files.addLink("/out", "/etc/passwd")
	for i := range 400 {
		files.addData(fmt.Sprintf("/many/%s%d", strings.Repeat("n", i%200), i), fmt.Append(nil, i))
	}
	return files
}

func stored(t *testing.T, files fileSet) Part {
	t.Helper()
	dir := t.TempDir()
	Must(t, writePart(t.Context(), dir, appRole, files))
	part, err := readPart(dir)
	Must(t, err)
	return part
}

func checkSample(t *testing.T, dir string) {
	t.Helper()
	for name, f := range sample() {
		if !f.mode.IsRegular() {
			continue
		}
		var want bytes.Buffer
		Must(t, f.copyTo(&want))
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !bytes.Equal(got, want.Bytes()) {
			t.Fatalf("%s holds %.20q (%v), want %.20q", name, got, err, want.Bytes())
		}
	}
	if to, err := os.Readlink(filepath.Join(dir, "out")); to != "/etc/passwd" {
		t.Errorf("the link leads to %q (%v)", to, err)
	}
}

func TestPartIsReproducible(t *testing.T) {
	first, second := stored(t, sample()), stored(t, sample())
	a, err := os.ReadFile(first.File)
	Must(t, err)
	b, err := os.ReadFile(second.File)
	Must(t, err)
	if first.Digest != second.Digest || !bytes.Equal(a, b) {
		t.Error("the same files gave two different parts")
	}
	changed := sample()
	changed.addLink("/out", "/etc/group")
	if stored(t, changed).Digest == first.Digest {
		t.Error("a changed link left the digest as it was")
	}
}

func TestPartWhoseInodesFillABlock(t *testing.T) {
	files := newFileSet()
	for i := range 130 {
		files.addData(fmt.Sprint(i), nil)
		var image Image
		tree, err := image.open(stored(t, files))
		Must(t, err)
		if read, err := readFileSet(tree, nil); err != nil || len(read) != len(files) {
			t.Errorf("read %d of %d files: %v", len(read), len(files), err)
		}
		Must(t, image.Close())
	}
}

func TestPartPassesFsck(t *testing.T) {
	NeedProgram(t, "fsck.erofs")
	dir := filepath.Join(t.TempDir(), "out")
	if out, err := exec.Command("fsck.erofs", "--extract="+dir, stored(t, sample()).File).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	checkSample(t, dir)
}

func TestTree(t *testing.T) {
	tree, err := Tree(t.Context(), newStore(t), stored(t, sample()))
	Must(t, err)
	defer func() { Must(t, tree.Close()) }()
	checkSample(t, tree.Dir)

	owner := os.Geteuid()
	if owner == 0 {
		owner = HostIDBase + ServerID
	}
	for name, mode := range map[string]fs.FileMode{".": modeFolder, "empty": modeFolder, "script": modeProgram, "block": modeData, "out": modeLink} {
		info, err := os.Lstat(filepath.Join(tree.Dir, name))
		Must(t, err)
		if uid := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode() != mode || uid != owner {
			t.Errorf("%s has mode %v and owner %d, want %v and %d", name, info.Mode(), uid, mode, owner)
		}
	}
}

func TestAgentMustBeStatic(t *testing.T) {
	if o, err := readHostObject("/bin/sh"); err != nil || o.loader == "" {
		t.Skip("the host's shell is not linked dynamically")
	}
	if _, err := Agent(t.Context(), newStore(t), "/bin/sh"); err == nil || !strings.Contains(err.Error(), "CGO_ENABLED=0") {
		t.Errorf("got %v, want the remedy", err)
	}
}
