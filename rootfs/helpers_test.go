//go:build linux

package rootfs

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The exported helpers serve the tests that need a cell, too.

func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NeedProgram skips a test on a host without the program.
func NeedProgram(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("the host has no %s", name)
	}
}

// Files are contents by name. One that starts with "-> " is a link.
type Files map[string]string

func (f Files) Folder(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		name = filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if to, ok := strings.CutPrefix(content, "-> "); ok {
			Must(t, os.Symlink(to, name))
		} else {
			Must(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
	return dir
}

// Tarball returns the files as a compressed tar archive, with prefix before each name.
func (f Files) Tarball(t testing.TB, prefix string) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if to, ok := strings.CutPrefix(f[name], "-> "); ok {
			Must(t, w.WriteHeader(&tar.Header{Name: prefix + name, Typeflag: tar.TypeSymlink, Linkname: to}))
			continue
		}
		Must(t, w.WriteHeader(&tar.Header{Name: prefix + name, Size: int64(len(f[name])), Mode: 0o644, ModTime: Day(1)}))
		_, err := w.Write([]byte(f[name]))
		Must(t, err)
	}
	Must(t, w.Close())
	Must(t, zipped.Close())
	return packed.Bytes()
}

func (f Files) Zip(t testing.TB) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entry, err := w.Create(name)
		Must(t, err)
		_, err = entry.Write([]byte(f[name]))
		Must(t, err)
	}
	Must(t, w.Close())
	return packed.Bytes()
}

// Saved returns the path of a new file.
func Saved(t testing.TB, name string, content []byte) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(name, content, 0o644))
	return name
}

var WantInputFault = wantInputFault

const RegistryToken = "token-of-the-test"

// A Registry is a private npm registry, which the user's settings name.
type Registry struct {
	*httptest.Server

	mu       sync.Mutex
	listings map[string]*listing
	tarballs map[string][]byte
	broken   string // a path that answers 500
}

type listing struct {
	Name     string                    `json:"name"`
	Tags     map[string]string         `json:"dist-tags"`
	Versions map[string]map[string]any `json:"versions"`
	Time     map[string]time.Time      `json:"time"`
}

func NewRegistry(t *testing.T) *Registry {
	t.Helper()
	NeedProgram(t, "npm")
	r := &Registry{listings: map[string]*listing{}, tarballs: map[string][]byte{}}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	npmrc := fmt.Sprintf("%s/npm/:_authToken=${TEST_TOKEN}\n", strings.TrimPrefix(r.URL, "http:"))
	t.Setenv("TEST_TOKEN", RegistryToken)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToLower(name), "npm_config_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("npm_config_userconfig", filepath.Join(Files{"npmrc": npmrc}.Folder(t), "npmrc"))
	t.Setenv("npm_config_registry", r.URL+"/npm")
	return r
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := strings.TrimPrefix(request.URL.Path, "/npm/")
	switch {
	case request.Header.Get("Authorization") != "Bearer "+RegistryToken:
		w.WriteHeader(http.StatusUnauthorized)
	case name == r.broken:
		w.WriteHeader(http.StatusInternalServerError)
	case r.listings[name] != nil:
		_ = json.NewEncoder(w).Encode(r.listings[name])
	case r.tarballs[name] != nil:
		_, _ = w.Write(r.tarballs[name])
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// Break makes a package's listing fail, and mends any other.
func (r *Registry) Break(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.broken = name
}

// Day returns when the nth version of a package was published.
func Day(n int) time.Time { return time.Date(2025, 1, n, 0, 0, 0, 0, time.UTC) }

// Publish adds a package as its latest version, and returns its tarball.
func (r *Registry) Publish(t *testing.T, files Files) []byte {
	t.Helper()
	packed := files.Tarball(t, "package/")
	var record map[string]any
	Must(t, json.Unmarshal([]byte(files["package.json"]), &record))
	name, version := record["name"].(string), record["version"].(string)
	sum := sha512.Sum512(packed)
	path := "download/" + name + "/" + version
	record["dist"] = map[string]any{"tarball": r.URL + "/npm/" + path, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listings[name] == nil {
		r.listings[name] = &listing{name, map[string]string{}, map[string]map[string]any{}, map[string]time.Time{}}
	}
	r.listings[name].Tags["latest"], r.listings[name].Versions[version] = version, record
	r.listings[name].Time[version] = Day(len(r.listings[name].Versions))
	r.tarballs[path] = packed
	return packed
}

// AttestationPath is where, under the registry, a version's attestations are.
func AttestationPath(name, version string) string {
	return "-/npm/v1/attestations/" + name + "@" + version
}

// Attest serves a version's attestations, or none for nil. Its listing names another host, as a mirror's does.
func (r *Registry) Attest(name, version string, document []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tarballs[AttestationPath(name, version)] = document
	r.listings[name].Versions[version]["dist"].(map[string]any)["attestations"] = map[string]string{
		"url": "https://elsewhere.invalid/" + AttestationPath(strings.Replace(name, "/", "%2f", 1), version),
	}
}
