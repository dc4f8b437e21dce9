package vmm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
)

// emptyProgram returns an ELF file with no code, followed by a mark.
func emptyProgram(t *testing.T, machine elf.Machine, mark string) []byte {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	content, err := binary.Append(nil, binary.LittleEndian, header)
	if err != nil {
		t.Fatal(err)
	}
	return append(content, mark...)
}

// releaseArchive returns a .tgz laid out like a release, whose members end in their names.
func releaseArchive(t *testing.T, machine elf.Machine, members ...string) []byte {
	r, err := releaseFor(runtime.GOARCH)
	if err != nil {
		t.Skip(err)
	}
	if machine == elf.EM_NONE {
		machine = r.machine
	}
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	w := tar.NewWriter(packed)
	for _, member := range members {
		content := emptyProgram(t, machine, member)
		name := strings.ReplaceAll("release@/"+member, "@", "-v1.17.0-"+r.arch)
		if err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write(content); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Close(), packed.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func localSource(t *testing.T, content []byte) Source {
	path := filepath.Join(t.TempDir(), "release.tgz")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return Source{path, fmt.Sprintf("%x", sha256.Sum256(content))}
}

func emptyStore(t *testing.T) *cache.Store {
	t.Setenv("PATH", t.TempDir())
	store, err := cache.At(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestInstall(t *testing.T) {
	archive := releaseArchive(t, elf.EM_NONE, "jailer@", "firecracker@", "firecracker@.debug", "seccompiler-bin@")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }))
	defer server.Close()
	local := localSource(t, archive)
	for _, source := range []Source{local, {server.URL + "/release.tgz", local.SHA256}} {
		store := emptyStore(t)
		got, err := Install(t.Context(), store, source, nil)
		if err != nil {
			t.Fatal(err)
		}
		if found, err := Find(store); err != nil || found != got {
			t.Errorf("Find() = %v, %v, want %v", found, err, got)
		}
		for path, mark := range map[string]string{got.Firecracker: "firecracker@", got.Jailer: "jailer@"} {
			if content, err := os.ReadFile(path); err != nil || !bytes.HasSuffix(content, []byte(mark)) {
				t.Errorf("%s is not the archive's %s (%v)", path, mark, err)
			}
		}
	}
}

func TestInstallRefusesBadInput(t *testing.T) {
	good := localSource(t, releaseArchive(t, elf.EM_NONE, "firecracker@", "jailer@"))
	for want, source := range map[string]Source{
		"its SHA-256 is":       {Location: good.Location},
		"is not a SHA-256":     {good.Location, "abc"},
		"no such file":         {good.Location + ".absent", good.SHA256},
		"not a .tgz":           localSource(t, []byte("text")),
		"holds no jailer":      localSource(t, releaseArchive(t, elf.EM_NONE, "firecracker@")),
		"holds no firecracker": localSource(t, releaseArchive(t, elf.EM_RISCV, "firecracker@", "jailer@")),
	} {
		store := emptyStore(t)
		if _, err := Install(t.Context(), store, source, nil); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an input error with %q", err, want)
		}
		if _, err := Find(store); err == nil || !strings.Contains(err.Error(), "proofcell setup") {
			t.Errorf("after %q, Find() = %v, want advice to run setup", want, err)
		}
	}
}

func TestFindPrefersPath(t *testing.T) {
	store := emptyStore(t)
	put := func(name string) string {
		path := filepath.Join(os.Getenv("PATH"), name)
		if err := os.WriteFile(path, nil, 0o755); err != nil {
			t.Fatal(err)
		}
		return path
	}
	want := func(needJailer bool, want Programs) {
		t.Helper()
		if got, err := find(store, needJailer); err != nil || got != want {
			t.Errorf("find(%v) = %v, %v, want %v", needJailer, got, err, want)
		}
	}
	firecracker := put("firecracker")
	if _, err := find(store, true); err == nil || !strings.Contains(err.Error(), "jailer is not") {
		t.Errorf("got %v, want an error about the jailer", err)
	}
	own, err := Install(t.Context(), store, localSource(t, releaseArchive(t, elf.EM_NONE, "firecracker", "jailer")), nil)
	if err != nil {
		t.Fatal(err)
	}
	want(false, Programs{Firecracker: firecracker})
	want(true, own)
	want(true, Programs{firecracker, put("jailer")})
}

func TestFindPassesOverUnfitVersions(t *testing.T) {
	for _, test := range []struct{ firecracker, jailer, want string }{
		{"v1.8.0", "v1.8.0", ""},
		{"v1.16.1", "v1.16.1", ""},
		{"v1.17.0-dev", "v1.17.0-dev", ""},
		{"v1.7.0", "v1.7.0", "v1.8.0 or later"},
		{"v1.16.0", "v1.16.0", "may lose vsock"},
		{"v1.17.0", "v1.15.1", "must match"},
	} {
		store := emptyStore(t)
		onPath := Programs{filepath.Join(os.Getenv("PATH"), "firecracker"), filepath.Join(os.Getenv("PATH"), "jailer")}
		putVersions(t, onPath, test.firecracker, test.jailer)
		got, err := find(store, true)
		if test.want == "" {
			if err != nil || got != onPath {
				t.Errorf("%v: find() = %v, %v", test, got, err)
			}
			continue
		}
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%v: got the error %v", test, err)
		}
		own, err := Install(t.Context(), store, localSource(t, releaseArchive(t, elf.EM_NONE, "firecracker", "jailer")), nil)
		if got, _ := find(store, true); err != nil || got != own {
			t.Errorf("%v: after an install (%v), find() = %v", test, err, got)
		}
	}
}

// putVersions makes programs that only tell their versions.
func putVersions(t *testing.T, p Programs, firecracker, jailer string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(p.Firecracker), 0o755); err != nil {
		t.Fatal(err)
	}
	for path, line := range map[string]string{p.Firecracker: "Firecracker " + firecracker, p.Jailer: "Jailer " + jailer} {
		if err := os.WriteFile(path, []byte("#!/bin/sh\necho "+line+"\necho\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFindPrefersASupportedVersion(t *testing.T) {
	for _, test := range []struct {
		onPath, installed            string
		wantInstalled, wantSupported bool
	}{
		{"v1.14.4", pinnedVersion, true, true},
		{"v1.8.0", pinnedVersion, true, true},
		{"unknown", pinnedVersion, true, true},
		{"v1.15.0", pinnedVersion, false, true},
		{"v1.18.0", pinnedVersion, false, true},
		{"v1.14.4", "v1.7.0", false, false},
		{"v1.14.4", "", false, false},
	} {
		store := emptyStore(t)
		want := Programs{filepath.Join(os.Getenv("PATH"), "firecracker"), filepath.Join(os.Getenv("PATH"), "jailer")}
		putVersions(t, want, test.onPath, test.onPath)
		if test.installed != "" {
			putVersions(t, installed(store), test.installed, test.installed)
		}
		if test.wantInstalled {
			want = installed(store)
		}
		for _, needJailer := range []bool{false, true} {
			if got, err := find(store, needJailer); err != nil || got != want {
				t.Errorf("%+v: find(%t) = %v, %v", test, needJailer, got, err)
			}
		}
		if err := want.CheckSupport(); (err == nil) != test.wantSupported {
			t.Errorf("%+v: CheckSupport() = %v", test, err)
		}
	}
}
