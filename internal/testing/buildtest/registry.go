//go:build linux

package buildtest

import (
	"bytes"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// clientsFolder is found before any test changes HOME.
var clientsFolder = func() string {
	dir, _ := os.UserCacheDir()
	return filepath.Join(dir, "proofcell-tools/node-clients")
}()

// ClientFolder returns the unpacked package of a real client, such as "pnpm10". Its tarball lies beside it.
func ClientFolder(t *testing.T, client string) string {
	t.Helper()
	dir := filepath.Join(clientsFolder, client)
	if _, err := os.Stat(dir + ".tgz"); err != nil {
		t.Skipf("the host has no %s; scripts/tools installs it", client)
	}
	return dir
}

// PublishClient adds a real client's package, as its makers packed it.
func (r *Registry) PublishClient(t *testing.T, client string) {
	t.Helper()
	dir := ClientFolder(t, client)
	text, err := os.ReadFile(dir + "/package.json")
	Must(t, err)
	packed, err := os.ReadFile(dir + ".tgz")
	Must(t, err)
	var m struct{ Name, Version string }
	Must(t, json.Unmarshal(text, &m))
	r.Publish(t, Files{"package.json": string(text)})

	r.mu.Lock()
	defer r.mu.Unlock()
	sum := sha512.Sum512(packed)
	dist := r.Listings[m.Name].Versions[m.Version]["dist"].(map[string]any)
	dist["integrity"] = "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
	r.tarballs["download/"+m.Name+"/"+m.Version] = packed
}

// Amend changes the listing of a package.
func (r *Registry) Amend(name, version string, published time.Time, fields map[string]any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Listings[name].Time[version] = published
	for field, value := range fields {
		r.Listings[name].Versions[version][field] = value
	}
}

// InCell returns the registry as it is, but at a cell's address and with no login.
func (r *Registry) InCell(address string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		request.Header.Set("Authorization", "Bearer "+RegistryToken)
		answer := httptest.NewRecorder()
		r.ServeHTTP(answer, request)
		body := answer.Body.Bytes()
		if !strings.Contains(request.URL.Path, "/download/") {
			w.Header().Set("Content-Type", "application/json")
			body = bytes.ReplaceAll(body, []byte(r.URL), []byte("http://"+address))
		}
		w.WriteHeader(answer.Code)
		_, _ = io.Copy(w, bytes.NewReader(body))
	})
}

const RegistryToken = "token-of-the-test"

// A Registry is a private npm registry, which the user's settings name.
type Registry struct {
	*httptest.Server

	mu       sync.Mutex
	Listings map[string]*listing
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
	r := &Registry{Listings: map[string]*listing{}, tarballs: map[string][]byte{}}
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
	case r.Listings[name] != nil:
		_ = json.NewEncoder(w).Encode(r.Listings[name])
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
	if r.Listings[name] == nil {
		r.Listings[name] = &listing{name, map[string]string{}, map[string]map[string]any{}, map[string]time.Time{}}
	}
	r.Listings[name].Tags["latest"], r.Listings[name].Versions[version] = version, record
	r.Listings[name].Time[version] = Day(len(r.Listings[name].Versions))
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
	r.Listings[name].Versions[version]["dist"].(map[string]any)["attestations"] = map[string]string{
		"url": "https://elsewhere.invalid/" + AttestationPath(strings.Replace(name, "/", "%2f", 1), version),
	}
}
