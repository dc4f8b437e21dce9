package rootfs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/net/http/httpproxy"

	"proofcell/internal/cache"
)

// A goInstallation is the host's Go, as `go env` describes it.
type goInstallation struct {
	Root    string `json:"GOROOT"`
	Version string `json:"GOVERSION"`
	Proxies string `json:"GOPROXY"`
	Private string `json:"GONOPROXY"`
}

// buildPrograms builds each pair of a name and a package. Only the first must succeed.
const buildPrograms = `
build() { go build -trimpath -ldflags=-s -o "` + goPrograms + `/$1" "$2"; }
rm -rf ` + goPrograms + `
build "$1" "$2" || exit
while shift 2; [ $# -gt 0 ]; do build "$1" "$2" || true; done`

// buildGo returns the app of a module with its programs, built statically.
func (j *job) buildGo(ctx context.Context, c *code, programs []string) (Part, error) {
	program, err := exec.LookPath("go")
	if err != nil {
		return Part{}, errors.New("the target needs go, and the host has none; install it and put it on PATH")
	}
	g := new(goInstallation)
	env := append(hostEnvironment("GOTOOLCHAIN="), "GOTOOLCHAIN=local")
	if err := askHost(ctx, g, env, program, "env", "-json", "GOROOT", "GOVERSION", "GOPROXY", "GONOPROXY"); err != nil {
		return Part{}, err
	}
	j.image.RuntimeVersion = "go " + strings.TrimPrefix(g.Version, "go")
	return j.installed(ctx, c, append([]string{fmt.Sprint(*g)}, programs...), func() (fileSet, error) {
		app, err := readFileSet(c.files, nil)
		if err != nil {
			return nil, err
		}
		p, err := g.proxy(j.Cache, j.logins)
		if err != nil {
			return nil, err
		}
		flags := "-buildvcs=false -modcacherw"
		if !app.has("/vendor/modules.txt") {
			flags += " -mod=mod"
		}
		t := task{tools: tools{golang: g}, input: app, launch: shell(buildPrograms, programs...), watched: true}
		t.launch.Env = []string{
			"GOROOT=" + toolchainDir, "GOPATH=/tmp/go", "GOCACHE=/tmp/cache", "GOFLAGS=" + flags, "GOPROXY=" + proxyURL,
			"GOSUMDB=off", "GOTOOLCHAIN=local", "GOWORK=off", "GOENV=off", "CGO_ENABLED=0", "XDG_CONFIG_HOME=/dev/null", // no telemetry
		}
		j.progress("building %s", j.image.Ref)
		out, err := j.runWith(ctx, t, p)
		if err != nil {
			return nil, err
		}
		app.graft("/"+goPrograms, out.subtree("/"+goPrograms))
		return app, nil
	})
}

func (j *job) goToolchain(ctx context.Context, g *goInstallation) (Part, error) {
	return j.image.part(ctx, j.Cache, toolchainRole, g.Version, []string{g.Version, stamp(filepath.Join(g.Root, "bin/go"))}, func() (fileSet, error) {
		j.progress("copying %s", g.Version)
		a := newAssembly(newFileSet())
		skip := []string{"api", "doc", "misc", "test", "go.env", "src/cmd", "pkg/tool/*/[^acl]*"}
		for dir := "src/*"; len(dir) < len("src/*/*/*/*/*"); dir += "/*" {
			skip = append(skip, dir+"/testdata", dir+"/*_test.go")
		}
		if err := a.addTree(g.Root, "/", relocation{}, skip); err != nil {
			return nil, err
		}
		// Distributions link these to folders elsewhere, which addTree has followed.
		if !a.files.has("/bin/go") || !a.files.has("/src/runtime") {
			return nil, fmt.Errorf("%s is not a whole installation of Go", g.Root)
		}
		return a.files, nil
	})
}

// proxy serves the module proxy protocol from the proxies in GOPROXY.
func (g *goInstallation) proxy(store *cache.Store, logins *loginPolicy) (*proxy, error) {
	a := access{proxies: *httpproxy.FromEnvironment()}
	var upstream []*url.URL
	for _, address := range strings.FieldsFunc(g.Proxies, func(r rune) bool { return r == ',' || r == '|' }) {
		if u, err := a.addRegistry(address); err == nil { // and not "direct" or "off"
			upstream = append(upstream, u)
		}
	}
	client, err := a.clientFor(logins)
	if err != nil {
		return nil, err
	}
	return newProxy(store, client, func(p *proxy, w http.ResponseWriter, r *http.Request) error {
		escaped, file, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/@")
		name, err := module.UnescapePath(escaped)
		version, isVersion := strings.CutPrefix(file, "v/")
		isFile := isVersion && isWord(strings.ReplaceAll(version, "!", "")) && slices.Contains([]string{".info", ".mod", ".zip"}, path.Ext(version))
		if err != nil || module.MatchPrefixPatterns(g.Private, name) || !isFile && file != "latest" && file != "v/list" {
			return errNoRoute
		}
		err = errNoRoute
		for _, u := range upstream {
			if u = u.JoinPath(r.URL.Path); isFile && path.Ext(version) != ".info" { // which may be a branch's
				err = p.serve(w, r, listedFile{URL: u.String(), Fixed: true})
			} else {
				err = p.relay(w, r, u)
			}
			if !errors.As(err, new(refusal)) {
				break
			}
		}
		return err
	}), nil
}
