package golang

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

	"proofcell/internal/ref"

	"golang.org/x/mod/module"
	"golang.org/x/net/http/httpproxy"

	"proofcell/internal/cache"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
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

// findGo asks the go on PATH about its installation.
func findGo(ctx context.Context) (*goInstallation, error) {
	program, err := exec.LookPath("go")
	if err != nil {
		return nil, errors.New("the target needs go, and the host has none; install it and put it on PATH")
	}
	g := new(goInstallation)
	variables := append(hostbase.HostEnvironment("GOTOOLCHAIN="), "GOTOOLCHAIN=local")
	err = hostbase.AskHost(ctx, g, variables, program, "env", "-json", "GOROOT", "GOVERSION", "GOPROXY", "GONOPROXY")
	return g, err
}

// buildGo returns the app of a module with its programs, built statically.
func buildGo(ctx context.Context, env plugin.Env, g *goInstallation, c *plugin.Code, programs []string) (part.Part, error) {
	return env.Installed(ctx, c, append([]string{fmt.Sprint(*g)}, programs...), func() (part.FileSet, error) {
		app, err := part.ReadFileSet(c.Files, nil)
		if err != nil {
			return nil, err
		}
		p, err := g.proxy(env.Store.Cache, env.Logins)
		if err != nil {
			return nil, err
		}
		flags := "-buildvcs=false -modcacherw"
		if !app.Has("/vendor/modules.txt") {
			flags += " -mod=mod"
		}
		toolchain, err := goToolchain(ctx, env, g)
		if err != nil {
			return nil, err
		}
		t := hostbase.Task{Tools: hostbase.Tools{Toolchain: &toolchain}, Input: app, Launch: part.Shell(buildPrograms, programs...), Watched: true}
		t.Launch.Env = []string{
			"GOROOT=" + part.ToolchainDir, "GOPATH=/tmp/go", "GOCACHE=/tmp/cache", "GOFLAGS=" + flags, "GOPROXY=" + registry.ProxyURL,
			"GOSUMDB=off", "GOTOOLCHAIN=local", "GOWORK=off", "GOENV=off", "CGO_ENABLED=0", "XDG_CONFIG_HOME=/dev/null", // no telemetry
		}
		env.Log.Progress("building %s", env.Ref)
		out, err := env.RunWith(ctx, t, p)
		if err != nil {
			return nil, err
		}
		app.Graft("/"+goPrograms, out.Subtree("/"+goPrograms))
		return app, nil
	})
}

func goToolchain(ctx context.Context, env plugin.Env, g *goInstallation) (part.Part, error) {
	return env.Store.Part(ctx, part.ToolchainRole, g.Version, []string{g.Version, part.Stamp(filepath.Join(g.Root, "bin/go"))}, func() (part.FileSet, error) {
		env.Log.Progress("copying %s", g.Version)
		a := hostbase.NewAssembly(part.NewFileSet())
		skip := []string{"api", "doc", "misc", "test", "go.env", "src/cmd", "pkg/tool/*/[^acl]*"}
		for dir := "src/*"; len(dir) < len("src/*/*/*/*/*"); dir += "/*" {
			skip = append(skip, dir+"/testdata", dir+"/*_test.go")
		}
		if err := a.AddTree(g.Root, "/", hostbase.Relocation{}, skip); err != nil {
			return nil, err
		}
		// Distributions link these to folders elsewhere, which addTree has followed.
		if !a.Files.Has("/bin/go") || !a.Files.Has("/src/runtime") {
			return nil, fmt.Errorf("%s is not a whole installation of Go", g.Root)
		}
		return a.Files, nil
	})
}

// proxy serves the module proxy protocol from the proxies in GOPROXY.
func (g *goInstallation) proxy(store *cache.Store, logins *registry.LoginPolicy) (*registry.Proxy, error) {
	a := registry.Access{Proxies: *httpproxy.FromEnvironment()}
	var upstream []*url.URL
	for _, address := range strings.FieldsFunc(g.Proxies, func(r rune) bool { return r == ',' || r == '|' }) {
		if u, err := a.AddRegistry(address); err == nil { // and not "direct" or "off"
			upstream = append(upstream, u)
		}
	}
	client, err := a.NewClient(logins)
	if err != nil {
		return nil, err
	}
	return registry.NewProxy(store, client, func(p *registry.Proxy, w http.ResponseWriter, r *http.Request) error {
		escaped, file, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/@")
		name, err := module.UnescapePath(escaped)
		version, isVersion := strings.CutPrefix(file, "v/")
		isFile := isVersion && ref.IsWord(strings.ReplaceAll(version, "!", "")) && slices.Contains([]string{".info", ".mod", ".zip"}, path.Ext(version))
		if err != nil || module.MatchPrefixPatterns(g.Private, name) || !isFile && file != "latest" && file != "v/list" {
			return registry.ErrNoRoute
		}
		err = registry.ErrNoRoute
		for _, u := range upstream {
			if u = u.JoinPath(r.URL.Path); isFile && path.Ext(version) != ".info" { // which may be a branch's
				err = p.Serve(w, r, registry.ListedFile{URL: u.String(), Fixed: true})
			} else {
				err = p.Relay(w, r, u)
			}
			if !errors.As(err, new(registry.Refusal)) {
				break
			}
		}
		return err
	}), nil
}
