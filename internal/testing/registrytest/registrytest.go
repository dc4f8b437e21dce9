// Package registrytest is an npm registry on loopback that can be made to fail, for tests and drills.
package registrytest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
)

// A Package is one version of one.
type Package struct {
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Bin          string            `json:"bin,omitempty"`
	Dependencies map[string]string `json:"dependencies,omitempty"`
	Scripts      map[string]string `json:"scripts,omitempty"`
	Files        map[string]string `json:"-"`
}

// Server returns a package that is an MCP server with one tool, which passes an audit.
func Server(name string, dependencies map[string]string) Package {
	const program = `#!/usr/bin/env node
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: require("./package.json").name, version: "1" } },
  "tools/list": { tools: [{ name: "greet", description: "Says hello.", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: "Hello." }] },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});
`
	return Package{Name: name, Version: "1.0.0", Bin: "server.js", Dependencies: dependencies, Files: map[string]string{"server.js": program}}
}

// A Fault sees each request first, with the body that is due, and reports whether it has dealt with it.
type Fault func(w http.ResponseWriter, r *http.Request, body []byte) bool

// A Registry serves what was published to it. It is safe for concurrent use.
type Registry struct {
	*httptest.Server
	mu       sync.Mutex
	files    map[string][]byte
	releases map[string]map[string]release
	fault    Fault
}

type release struct {
	Package
	Dist map[string]string `json:"dist"`
}

// Start returns a registry, which the caller must close.
func Start() *Registry {
	r := &Registry{files: map[string][]byte{}, releases: map[string]map[string]release{}}
	r.Server = httptest.NewServer(http.HandlerFunc(r.serve))
	return r
}

// Env is the variable that points npm's settings at the registry.
func (r *Registry) Env() string { return "npm_config_registry=" + r.URL }

// Fail sets the fault, or with nil removes it.
func (r *Registry) Fail(fault Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	body, fault := r.files[request.URL.Path], r.fault
	r.mu.Unlock()
	switch {
	case fault != nil && fault(w, request, body):
	case body == nil:
		http.NotFound(w, request)
	default:
		_, _ = w.Write(body) // a failure is the client hanging up
	}
}

// Publish makes p its package's latest version.
func (r *Registry) Publish(p Package) error {
	tarball, err := p.pack()
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	path, sum := fmt.Sprintf("/%s/-/%[1]s-%s.tgz", p.Name, p.Version), sha512.Sum512(tarball)
	if r.releases[p.Name] == nil {
		r.releases[p.Name] = map[string]release{}
	}
	r.releases[p.Name][p.Version] = release{p, map[string]string{"tarball": r.URL + path, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}}
	r.files[path] = tarball
	r.files["/"+p.Name], err = json.Marshal(map[string]any{"name": p.Name, "dist-tags": map[string]string{"latest": p.Version}, "versions": r.releases[p.Name]})
	return err
}

func (p Package) pack() ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	manifest, err := json.Marshal(p)
	add := func(name, content string) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o755, Size: int64(len(content))}))
		_, _ = archive.Write([]byte(content)) // Close reports what is missing
	}
	add("package.json", string(manifest))
	for name, content := range p.Files {
		add(name, content)
	}
	err = errors.Join(err, archive.Close(), compressed.Close())
	return out.Bytes(), err
}
