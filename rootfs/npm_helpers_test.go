//go:build linux

package rootfs

import (
	"bytes"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"proofcell/internal/cache"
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

// ClientPart returns a part that has a real client's package at its top.
func ClientPart(t *testing.T, store *cache.Store, client string) Part {
	t.Helper()
	dir := ClientFolder(t, client)
	image := new(Image)
	t.Cleanup(func() { Must(t, image.Close()) })
	part, err := image.part(t.Context(), store, toolchainRole, client, []string{dir}, func() (fileSet, error) {
		return readFileSet(os.DirFS(dir), nil)
	})
	Must(t, err)
	return part
}

// PublishClient adds a real client's package, as its makers packed it.
func (r *Registry) PublishClient(t *testing.T, client string) {
	t.Helper()
	dir := ClientFolder(t, client)
	text, err := os.ReadFile(dir + "/package.json")
	Must(t, err)
	packed, err := os.ReadFile(dir + ".tgz")
	Must(t, err)
	var m manifest
	Must(t, json.Unmarshal(text, &m))
	r.Publish(t, Files{"package.json": string(text)})

	r.mu.Lock()
	defer r.mu.Unlock()
	sum := sha512.Sum512(packed)
	dist := r.listings[m.text("name")].Versions[m.text("version")]["dist"].(map[string]any)
	dist["integrity"] = "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
	r.tarballs["download/"+m.text("name")+"/"+m.text("version")] = packed
}

// Amend changes the listing of a package.
func (r *Registry) Amend(name, version string, published time.Time, fields map[string]any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listings[name].Time[version] = published
	for field, value := range fields {
		r.listings[name].Versions[version][field] = value
	}
}

// InCell returns the registry as it is, but at [ProxyAddr] and with no login.
func (r *Registry) InCell() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		request.Header.Set("Authorization", "Bearer "+RegistryToken)
		answer := httptest.NewRecorder()
		r.ServeHTTP(answer, request)
		body := answer.Body.Bytes()
		if !strings.Contains(request.URL.Path, "/download/") {
			w.Header().Set("Content-Type", "application/json")
			body = bytes.ReplaceAll(body, []byte(r.URL), []byte(proxyURL))
		}
		w.WriteHeader(answer.Code)
		_, _ = io.Copy(w, bytes.NewReader(body))
	})
}
