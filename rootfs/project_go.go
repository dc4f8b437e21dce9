package rootfs

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// goPrograms is where, in the app, a module's programs are built to.
const goPrograms = ".bin"

// goProject recognises a Go module with a main package.
func goProject(c *code, o Options) (*project, error) {
	content, err := readText(c.files, "go.mod")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	name := modfile.ModulePath(content)
	short, _, _ := module.SplitPathVersion(name)
	dirs := map[string]string{}
	var programs []program
	for _, dir := range mainPackages(c.files) {
		if bin := path.Base(path.Join(short, dir)); isWord(bin) && dirs[bin] == "" {
			dirs[bin], programs = dir, append(programs, program{bin, []string{"./" + path.Join(goPrograms, bin)}})
		}
	}
	if len(programs) == 0 {
		return nil, nil
	}
	rank(programs, short)
	if i := slices.IndexFunc(programs, func(p program) bool { return p.name == o.Bin }); i > 0 {
		programs[0], programs[i] = programs[i], programs[0]
	}
	const maxBuilt = 4
	programs = programs[:min(len(programs), maxBuilt)]
	var args []string
	for _, p := range programs {
		args = append(args, p.name, "./"+dirs[p.name])
	}
	return &project{
		name: name, manifest: true, builds: true, ecosystem: ecosystemGo, dir: AppDir, bins: []string{AppDir + "/" + goPrograms},
		install: func(ctx context.Context, j *job) (Part, error) { return j.buildGo(ctx, c, args) },
		start:   func(fs.FS) ([]program, error) { return programs, nil },
	}, nil
}

// mainPackages returns the folders of a module that hold a program.
func mainPackages(files fs.FS) []string {
	const maxDepth, maxHead = 3, 16 << 10
	clause := regexp.MustCompile(`(?m)^(//go:build (ignore|tools|generate)|package \w+)`)
	var dirs []string
	_ = fs.WalkDir(files, ".", func(name string, e fs.DirEntry, err error) error { // which returns only what this does
		switch dir := path.Dir(name); {
		case err != nil || name == ".":
		case e.IsDir():
			if strings.Count(name, "/") >= maxDepth || isFile(files, name+"/go.mod") ||
				matchesAny([]string{"[._]*", "vendor", "testdata", "node_modules", "tools", "scripts", "hack"}, e.Name()) {
				return fs.SkipDir
			}
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !slices.Contains(dirs, dir):
			if head, _ := readHead(files, name, maxHead); string(clause.Find(head)) == "package main" {
				dirs = append(dirs, dir)
			}
		}
		return nil
	})
	return dirs
}
