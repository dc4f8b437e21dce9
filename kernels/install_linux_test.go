package kernels

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// header returns just enough of a kernel to tell its format.
func header(t *testing.T, goarch string) []byte {
	if goarch == "arm64" {
		return append(make([]byte, 56), "ARM\x64\x00\x00\x00\x00"...)
	}
	file := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(file.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	var b bytes.Buffer
	check(t, binary.Write(&b, binary.LittleEndian, file))
	check(t, binary.Write(&b, binary.LittleEndian, elf.Prog64{Type: uint32(elf.PT_LOAD), Vaddr: 0xffffffff81000000}))
	return b.Bytes()
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

func newStore(t *testing.T) *cache.Store {
	store, err := cache.At(t.TempDir())
	check(t, err)
	return store
}

func TestCheckImage(t *testing.T) {
	for _, arch := range architectures {
		for _, other := range architectures {
			if err := arch.checkImage(writeFile(t, header(t, other.goarch))); (err == nil) != (arch.goarch == other.goarch) {
				t.Errorf("%s on a kernel for %s: %v", arch.goarch, other.goarch, err)
			}
		}
	}
}

func TestFind(t *testing.T) {
	store, kernel := newStore(t), writeFile(t, header(t, runtime.GOARCH))
	if _, err := Find(store, ""); err == nil || !strings.Contains(err.Error(), "proofcell setup") {
		t.Errorf("got %v, want advice to run setup", err)
	}
	if got, err := Find(store, kernel); got != kernel {
		t.Errorf("got %q, %v, want %q", got, err, kernel)
	}
	for _, bad := range []string{os.Args[0], t.TempDir(), kernel + ".absent"} {
		if _, err := Find(store, bad); !fault.IsInput(err) || !strings.Contains(err.Error(), bad) {
			t.Errorf("Find(%q) = %v, want an input error that names it", bad, err)
		}
	}
}

func TestInstallReadyKernel(t *testing.T) {
	kernel := header(t, runtime.GOARCH)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(kernel) }))
	defer server.Close()
	install := func(store *cache.Store, source Source) {
		t.Helper()
		path, err := Install(t.Context(), store, source, nil)
		check(t, err)
		found, err := Find(store, "")
		check(t, err)
		if content, err := os.ReadFile(found); found != path || !bytes.Equal(content, kernel) {
			t.Errorf("installed %s and found %s with other content (%v)", path, found, err)
		}
	}
	install(newStore(t), Source{Location: writeFile(t, kernel)})

	store, remote := newStore(t), Source{server.URL + "/vmlinux", fmt.Sprintf("%x", sha256.Sum256(kernel))}
	if _, err := Install(t.Context(), store, Source{Location: remote.Location}, nil); err == nil || !strings.Contains(err.Error(), pinnedSum) {
		t.Errorf("a URL with no hash gave %v, want a mismatch with the pinned one", err)
	}
	install(store, remote)
	server.Close()
	install(store, remote) // from the cache
}

// brokenTree returns what passes for a source tree, with the given makefile.
func brokenTree(t *testing.T, makefile string) string {
	tree := t.TempDir()
	check(t, os.MkdirAll(filepath.Join(tree, "scripts", "kconfig"), 0o700))
	check(t, os.WriteFile(filepath.Join(tree, "Makefile"), []byte(makefile), 0o600))
	return tree
}

func tarball(t *testing.T, dir string) string {
	path := filepath.Join(t.TempDir(), "linux.tar")
	check(t, exec.Command("tar", "-cf", path, "-C", filepath.Dir(dir), filepath.Base(dir)).Run())
	return path
}

func TestInstallRefusesBadInput(t *testing.T) {
	text, zeros := writeFile(t, []byte("text")), strings.Repeat("0", 64)
	for want, source := range map[string]Source{
		"no such file":            {Location: text + ".absent"},
		"is not a SHA-256":        {text, "abc"},
		"its SHA-256 is":          {text, zeros},
		"did not unpack":          {Location: text},
		"not a Linux source tree": {Location: t.TempDir()},
		"holds no Linux source":   {Location: tarball(t, t.TempDir())},
		"leave the hash out":      {brokenTree(t, ""), zeros},
	} {
		if _, err := Install(t.Context(), newStore(t), source, nil); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an input error with %q", err, want)
		}
	}
}

func TestFailedBuildSaysWhy(t *testing.T) {
	arch, err := architectureOf(runtime.GOARCH)
	if err = errors.Join(err, checkTools(t.Context(), arch)); err != nil {
		t.Skip(err)
	}
	const tiny = "tinyconfig:\n\tmkdir -p $(O); : >$(O)/.config\n"
	for want, makefile := range map[string]string{
		"CONFIG_EROFS_FS=y": tiny + "olddefconfig:\n\tsed -i /CONFIG_EROFS_FS=/d $(O)/.config\n",
		"| no compiler":     tiny + "olddefconfig:\n\t:\nvmlinux Image:\n\techo no compiler; false\n",
	} {
		store := newStore(t)
		_, err := Install(t.Context(), store, Source{Location: tarball(t, brokenTree(t, makefile))}, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if items, err := store.List(); err != nil || len(items) > 0 {
			t.Errorf("the cache holds %v (%v)", items, err)
		}
	}
}

func TestMissingToolsAreNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Install(t.Context(), newStore(t), Source{Location: brokenTree(t, "")}, nil)
	if err == nil || !strings.Contains(err.Error(), "needs make, gcc") || !strings.Contains(err.Error(), "apt-get install") {
		t.Errorf("got %v, want the tools and their packages", err)
	}
}
