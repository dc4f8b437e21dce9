// Package golang is the ecosystem of Go modules, which it builds with a copy of the host's Go.
package golang

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"proofcell/internal/ref"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// programsDir is where, in the app, a module's programs are built to.
const programsDir = ".bin"

// Recognise finds a Go module with a main package.
func Recognise(c *plugin.Code, o plugin.Options) (*plugin.Project, error) {
	content, err := part.ReadText(c.Files, "go.mod")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	name := modfile.ModulePath(content)
	short, _, _ := module.SplitPathVersion(name)
	dirs := map[string]string{}
	var programs []plugin.Program
	for _, dir := range mainPackages(c.Files) {
		if bin := path.Base(path.Join(short, dir)); ref.IsWord(bin) && dirs[bin] == "" {
			dirs[bin] = dir
			programs = append(programs, plugin.Program{Name: bin, Argv: []string{"./" + path.Join(programsDir, bin)}})
		}
	}
	if len(programs) == 0 {
		return nil, nil
	}
	plugin.Rank(programs, short)
	if i := slices.IndexFunc(programs, func(p plugin.Program) bool { return p.Name == o.Bin }); i > 0 {
		programs[0], programs[i] = programs[i], programs[0]
	}
	const maxBuilt = 4
	programs = programs[:min(len(programs), maxBuilt)]
	var args []string
	for _, p := range programs {
		args = append(args, p.Name, "./"+dirs[p.Name])
	}
	p := &plugin.Project{
		Name: name, Manifest: true, Builds: true, Ecosystem: plugin.Go,
		Dir: part.AppDir, Bins: []string{part.AppDir + "/" + programsDir},
		Start: func(fs.FS) ([]plugin.Program, error) { return programs, nil },
	}
	p.Install = func(ctx context.Context, env plugin.Env) (part.Part, error) {
		g, err := findGo(ctx)
		if err != nil {
			return part.Part{}, err
		}
		p.Compiler = "go " + strings.TrimPrefix(g.Version, "go")
		return buildGo(ctx, env, g, c, args)
	}
	return p, nil
}

// mainPackages returns the folders of a module that hold a program.
func mainPackages(files fs.FS) []string {
	const maxDepth, maxHead = 3, 16 << 10
	clause := regexp.MustCompile(`(?m)^(//go:build (ignore|tools|generate)|package \w+)`)
	var dirs []string
	_ = fs.WalkDir(files, ".", func(name string, e fs.DirEntry, err error) error { // the function returns no error
		switch dir := path.Dir(name); {
		case err != nil || name == ".":
		case e.IsDir():
			if strings.Count(name, "/") >= maxDepth || part.IsFile(files, name+"/go.mod") ||
				part.MatchesAny([]string{"[._]*", "vendor", "testdata", "node_modules", "tools", "scripts", "hack"}, e.Name()) {
				return fs.SkipDir
			}
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !slices.Contains(dirs, dir):
			if head, _ := part.ReadHead(files, name, maxHead); string(clause.Find(head)) == "package main" {
				dirs = append(dirs, dir)
			}
		}
		return nil
	})
	return dirs
}
