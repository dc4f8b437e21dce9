package plugin

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
)

// The values of Image.Ecosystem.
const (
	NPM  = "npm"
	PyPI = "PyPI"
	Go   = "Go"
)

// A Project is one way to understand a target's code.
type Project struct {
	Name, Version string
	Ecosystem     string
	Manifest      bool // whether the code declares itself to be one

	Language *hostbase.Language // nil if it needs no runtime
	Versions string             // the range of the runtime's versions that it accepts

	// Compiler, which Install may set, names what built a project that needs no runtime, as in "go 1.26.0".
	Compiler string

	Dir  string   // the folder in the cell that it starts in
	Own  string   // the folder of its own files, if that is another
	Bins []string // the folders of its dependencies' programs
	Env  []string

	// Prepare, if not nil, runs before the runtime is chosen, and may choose it.
	Prepare func(context.Context, Env) error
	// Install returns the app with its dependencies. It is nil if there are none.
	Install func(context.Context, Env) (part.Part, error)
	Builds  bool // whether its programs exist only after Install
	// Start returns the programs in dir, the likeliest first, or says why there are none.
	Start func(dir fs.FS) ([]Program, error)
}

// A Program is one way to start a project.
type Program struct {
	Name string
	Argv []string
}

// Programs returns what may start p: at least one, and first the one to use.
func (p *Project) Programs(dir fs.FS, o Options) ([]Program, error) {
	if len(o.Command) > 0 {
		return []Program{{Argv: o.Command}}, nil
	}
	all, err := p.Start(dir)
	if err != nil {
		return nil, fault.Input("%w; say how to start it with --command", part.Inert(err))
	}
	var names []string
	var chosen []Program
	for _, candidate := range all {
		names = append(names, candidate.Name)
		if o.Bin != "" && candidate.Name == o.Bin {
			chosen = []Program{candidate}
		}
	}
	if o.Bin != "" && chosen == nil {
		return nil, fault.Input("%w", part.Inert(fmt.Errorf("it has no program %q, only %s", o.Bin, strings.Join(names, ", "))))
	}
	const maxPrograms = 8
	for _, candidate := range all {
		isSame := func(other Program) bool { return slices.Equal(other.Argv, candidate.Argv) }
		if len(chosen) < maxPrograms && !slices.ContainsFunc(chosen, isSame) {
			chosen = append(chosen, candidate)
		}
	}
	return chosen, nil
}

// Rank orders a package's programs by how much their names sound like its server.
func Rank(programs []Program, packageName string) {
	plain := func(name string) []string {
		return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) })
	}
	weights := map[string]int{
		"server": 2, "stdio": 2, "cli": -1, "http": -2, "sse": -2,
		"setup": -4, "install": -4, "init": -4, "auth": -4, "config": -4, "test": -4, "example": -4, "client": -4,
	}
	score := func(p Program) (n int) {
		if slices.Equal(plain(p.Name), plain(path.Base(packageName))) {
			return 100
		}
		for _, word := range plain(p.Name) {
			n += weights[word]
		}
		if strings.Contains(strings.ToLower(p.Name), "mcp") {
			n += 5
		}
		return n
	}
	slices.SortFunc(programs, func(a, b Program) int {
		return cmp.Or(score(b)-score(a), len(a.Name)-len(b.Name), strings.Compare(a.Name, b.Name))
	})
}
