package golang

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// An installation is the host's Go, as `go env` describes it.
type installation struct {
	Root    string `json:"GOROOT"`
	Version string `json:"GOVERSION"`
	Proxies string `json:"GOPROXY"`
	Private string `json:"GONOPROXY"`
}

// buildPrograms builds each pair of a name and a package. Only the first must succeed.
const buildPrograms = `
build() { go build -trimpath -ldflags=-s -o "` + programsDir + `/$1" "$2"; }
rm -rf ` + programsDir + `
build "$1" "$2" || exit
while shift 2; [ $# -gt 0 ]; do build "$1" "$2" || true; done`

// findGo asks the go on PATH about its installation.
func findGo(ctx context.Context) (*installation, error) {
	program, err := exec.LookPath("go")
	if err != nil {
		return nil, errors.New("the target needs go, and the host has none; install it and put it on PATH")
	}
	g := new(installation)
	variables := append(hostbase.HostEnvironment("GOTOOLCHAIN="), "GOTOOLCHAIN=local")
	err = hostbase.AskHost(ctx, g, variables, program, "env", "-json", "GOROOT", "GOVERSION", "GOPROXY", "GONOPROXY")
	return g, err
}

// buildGo returns the app of a module with its programs, built statically.
func buildGo(ctx context.Context, env plugin.Env, g *installation, c *plugin.Code, programs []string) (part.Part, error) {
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
		toolchain, err := g.toolchain(ctx, env)
		if err != nil {
			return nil, err
		}
		t := hostbase.Task{Tools: hostbase.Tools{Toolchain: &toolchain}, Input: app, Watched: true}
		t.Launch = part.Shell(buildPrograms, programs...)
		t.Launch.Env = []string{
			"GOROOT=" + part.ToolchainDir, "GOPATH=/tmp/go", "GOCACHE=/tmp/cache", "GOFLAGS=" + flags,
			"GOPROXY=" + registry.ProxyURL, "GOSUMDB=off", "GOTOOLCHAIN=local", "GOWORK=off", "GOENV=off", "CGO_ENABLED=0",
			"XDG_CONFIG_HOME=/dev/null", // turns telemetry off
		}
		env.Log.Progress("building %s", env.Ref)
		out, err := env.RunWith(ctx, t, p)
		if err != nil {
			return nil, err
		}
		app.Graft("/"+programsDir, out.Subtree("/"+programsDir))
		return app, nil
	})
}

// toolchain returns the part that holds a copy of the installation, less its tests and docs.
func (g *installation) toolchain(ctx context.Context, env plugin.Env) (part.Part, error) {
	key := []string{g.Version, part.Stamp(filepath.Join(g.Root, "bin/go"))}
	return env.Store.Part(ctx, part.ToolchainRole, g.Version, key, func() (part.FileSet, error) {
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
