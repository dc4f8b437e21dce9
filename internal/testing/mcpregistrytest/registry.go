// Package mcpregistrytest is an MCP registry on loopback, and holds answers to the registry's OpenAPI description.
package mcpregistrytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Registry behaves as the official one does: its list is in order of name and version,
// and it moves the flag of the latest version without dating that change.
type Registry struct {
	URL string
	// Requests counts all that it has been sent.
	Requests atomic.Int64

	mu        sync.Mutex
	versions  []*version // sorted
	intercept func(w http.ResponseWriter, r *http.Request, count int64) (answered bool)
}

type version struct {
	name, number       string
	server             json.RawMessage
	deleted, latest    bool
	published, updated time.Time
}

func (v *version) cursor() string { return v.name + ":" + v.number }

func (v *version) MarshalJSON() ([]byte, error) {
	status := "active"
	if v.deleted {
		status = "deleted"
	}
	const item = `{"server":%s,"_meta":{"io.modelcontextprotocol.registry/official":` +
		`{"status":%q,"publishedAt":%q,"updatedAt":%q,"isLatest":%t}}}`
	return fmt.Appendf(nil, item, v.server, status, v.published.Format(time.RFC3339Nano), v.updated.Format(time.RFC3339Nano), v.latest), nil
}

// Start returns an empty registry, which lasts as long as the test.
func Start(t testing.TB) *Registry {
	r, stop := Serve()
	t.Cleanup(stop)
	return r
}

// Serve returns an empty registry, and the function that ends it.
func Serve() (_ *Registry, stop func()) {
	r := new(Registry)
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+ListPath, r.list)
	mux.HandleFunc("GET "+VersionPath, r.one)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		count := r.Requests.Add(1)
		r.mu.Lock()
		intercept := r.intercept
		r.mu.Unlock()
		if intercept == nil || !intercept(w, request, count) {
			mux.ServeHTTP(w, request)
		}
	}))
	r.URL = server.URL
	return r, server.Close
}

// Intercept has a function see each request first, with its number. It may change the registry, or answer in its place.
func (r *Registry) Intercept(f func(w http.ResponseWriter, r *http.Request, count int64) (answered bool)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = f
}

// NPM returns the fields of a server that is one npm package, with more fields for that, each after a comma.
func NPM(name, version, more string) string {
	return fmt.Sprintf(`"packages":[{"registryType":"npm","identifier":%q,"version":%q,"transport":{"type":"stdio"}%s}]`, name, version, more)
}

// Publish adds a version as its server's latest, or edits one. The fields are JSON, without the braces.
func (r *Registry) Publish(name, number, fields string) {
	r.PublishAt(time.Now(), name, number, fields)
}

// PublishAt is Publish at another time.
func (r *Registry) PublishAt(at time.Time, name, number, fields string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, found := r.find(name, number)
	if !found {
		for _, other := range r.named(name) {
			other.latest = false
		}
		r.versions = slices.Insert(r.versions, i, &version{name: name, number: number, latest: true, published: at})
	}
	r.versions[i].server = fmt.Appendf(nil, `{"name":%q,"version":%q,"description":"A sample.",%s}`, name, number, fields)
	r.versions[i].updated = at
}

// SetDeleted gives a version the status deleted, or makes it active again.
func (r *Registry) SetDeleted(name, number string, deleted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, _ := r.find(name, number)
	r.versions[i].deleted = deleted
	r.versions[i].updated = time.Now()
	latest := r.versions[i]
	for _, v := range r.named(name) {
		v.latest = false
		if !v.deleted {
			latest = v
		}
	}
	latest.latest = true
}

// Remove takes a version away without a trace.
func (r *Registry) Remove(name, number string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, _ := r.find(name, number)
	r.versions = slices.Delete(r.versions, i, i+1)
}

func (r *Registry) find(name, number string) (int, bool) {
	return slices.BinarySearchFunc(r.versions, 0, func(v *version, _ int) int {
		return cmp.Or(cmp.Compare(v.name, name), cmp.Compare(v.number, number))
	})
}

func (r *Registry) named(name string) []*version {
	from, _ := r.find(name, "")
	to, _ := r.find(name+"\x00", "")
	return r.versions[from:to]
}

func (r *Registry) list(w http.ResponseWriter, request *http.Request) {
	query := request.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "30"))
	since, timeErr := time.Parse(time.RFC3339, query.Get("updated_since"))
	if err != nil || limit > 100 || timeErr != nil && query.Has("updated_since") {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	withDeleted := query.Has("updated_since") || query.Get("include_deleted") == "true"
	r.mu.Lock()
	defer r.mu.Unlock()
	name, number, _ := strings.Cut(query.Get("cursor"), ":")
	start, found := r.find(name, number)
	if found {
		start++
	}
	page := []*version{}
	for _, v := range r.versions[start:] {
		if len(page) < limit && v.updated.After(since) && (withDeleted || !v.deleted) {
			page = append(page, v)
		}
	}
	metadata := map[string]any{"count": len(page)}
	if len(page) == limit {
		metadata["nextCursor"] = page[limit-1].cursor()
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"servers": page, "metadata": metadata}) // the client has gone
}

func (r *Registry) one(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, found := r.find(request.PathValue("serverName"), request.PathValue("version"))
	if !found {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	_ = json.NewEncoder(w).Encode(r.versions[i]) // the client has gone
}
