//go:build linux

package part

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

	"proofcell/internal/testing/buildtest"
)

func sample() FileSet {
	files := NewFileSet("/empty")
	files.AddData("/block", bytes.Repeat([]byte("b"), blockSize))
	files.AddData("/!first", nil)
	files.AddData("/script", []byte("#!/bin/sh\n"))
	files.AddLink("/out", "/etc/passwd")
	for i := range 400 {
		files.AddData(fmt.Sprintf("/many/%s%d", strings.Repeat("n", i%200), i), fmt.Append(nil, i))
	}
	return files
}

func stored(t *testing.T, files FileSet) Part {
	t.Helper()
	dir := t.TempDir()
	buildtest.Must(t, Write(t.Context(), dir, AppRole, files))
	part, err := Read(dir)
	buildtest.Must(t, err)
	return part
}

func checkSample(t *testing.T, dir string) {
	t.Helper()
	for name, f := range sample() {
		if !f.Mode.IsRegular() {
			continue
		}
		var want bytes.Buffer
		buildtest.Must(t, f.CopyTo(&want))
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
	buildtest.Must(t, err)
	b, err := os.ReadFile(second.File)
	buildtest.Must(t, err)
	if first.Digest != second.Digest || !bytes.Equal(a, b) {
		t.Error("the same files gave two different parts")
	}
	changed := sample()
	changed.AddLink("/out", "/etc/group")
	if stored(t, changed).Digest == first.Digest {
		t.Error("a changed link left the digest as it was")
	}
}

func TestPartWhoseInodesFillABlock(t *testing.T) {
	files := NewFileSet()
	for i := range 130 {
		files.AddData(fmt.Sprint(i), nil)
		var store Store
		tree, err := store.Open(stored(t, files))
		buildtest.Must(t, err)
		if read, err := ReadFileSet(tree, nil); err != nil || len(read) != len(files) {
			t.Errorf("read %d of %d files: %v", len(read), len(files), err)
		}
		buildtest.Must(t, store.Close())
	}
}

func TestPartPassesFsck(t *testing.T) {
	buildtest.NeedProgram(t, "fsck.erofs")
	dir := filepath.Join(t.TempDir(), "out")
	if out, err := exec.Command("fsck.erofs", "--extract="+dir, stored(t, sample()).File).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	checkSample(t, dir)
}

func TestTree(t *testing.T) {
	tree, err := Tree(t.Context(), buildtest.NewStore(t), stored(t, sample()))
	buildtest.Must(t, err)
	defer func() { buildtest.Must(t, tree.Close()) }()
	checkSample(t, tree.Dir)

	owner := os.Geteuid()
	if owner == 0 {
		owner = HostIDBase + ServerID
	}
	for name, mode := range map[string]fs.FileMode{".": ModeFolder, "empty": ModeFolder, "script": ModeProgram, "block": modeData, "out": ModeLink} {
		info, err := os.Lstat(filepath.Join(tree.Dir, name))
		buildtest.Must(t, err)
		if uid := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode() != mode || uid != owner {
			t.Errorf("%s has mode %v and owner %d, want %v and %d", name, info.Mode(), uid, mode, owner)
		}
	}
}
