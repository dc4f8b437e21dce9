package rootfs

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
)

// projectKinds each return nil, nil for code that is not of their kind. Where
// several fit, those with a manifest come first, and otherwise this order holds.
var projectKinds = []func(*code, Options) (*project, error){
	binaryProject,
	nodeProject,
	pythonProject,
	goProject,
}

// The values of Image.Ecosystem.
const (
	ecosystemNPM  = "npm"
	ecosystemPyPI = "PyPI"
	ecosystemGo   = "Go"
)

// A project is one way to understand a target's code.
type project struct {
	name, version string
	ecosystem     string
	manifest      bool // whether the code declares itself to be one

	language *language // nil if it needs no runtime
	versions string    // the range of the runtime's versions that it accepts

	dir  string   // the folder in the cell that it starts in
	own  string   // the folder of its own files, if that is another
	bins []string // the folders of its dependencies' programs
	env  []string

	// prepare, if not nil, runs before the runtime is chosen, and may choose it.
	prepare func(context.Context, *job) error
	// install returns the app with its dependencies. It is nil if there are none.
	install func(context.Context, *job) (Part, error)
	builds  bool // whether its programs exist only after that
	// start returns the programs in dir, the likeliest first, or says why there are none.
	start func(dir fs.FS) ([]program, error)
}

// A program is one way to start a project.
type program struct {
	name string
	argv []string
}

// programs returns what may start p: at least one, and first the one to use.
func (p *project) programs(dir fs.FS, o Options) ([]program, error) {
	if len(o.Command) > 0 {
		return []program{{argv: o.Command}}, nil
	}
	all, err := p.start(dir)
	if err != nil {
		return nil, fault.Input("%w; say how to start it with --command", inertError{err})
	}
	var names []string
	var chosen []program
	for _, candidate := range all {
		if names = append(names, candidate.name); o.Bin != "" && candidate.name == o.Bin {
			chosen = []program{candidate}
		}
	}
	if o.Bin != "" && chosen == nil {
		return nil, fault.Input("%w", inertError{fmt.Errorf("it has no program %q, only %s", o.Bin, strings.Join(names, ", "))})
	}
	const maxPrograms = 8
	for _, candidate := range all {
		if len(chosen) < maxPrograms && !slices.ContainsFunc(chosen, func(c program) bool { return slices.Equal(c.argv, candidate.argv) }) {
			chosen = append(chosen, candidate)
		}
	}
	return chosen, nil
}

// rank orders a package's programs by how much their names sound like its server.
func rank(programs []program, packageName string) {
	plain := func(name string) []string {
		return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) })
	}
	weights := map[string]int{
		"server": 2, "stdio": 2, "cli": -1, "http": -2, "sse": -2,
		"setup": -4, "install": -4, "init": -4, "auth": -4, "config": -4, "test": -4, "example": -4, "client": -4,
	}
	score := func(p program) (n int) {
		if slices.Equal(plain(p.name), plain(path.Base(packageName))) {
			return 100
		}
		for _, word := range plain(p.name) {
			n += weights[word]
		}
		if strings.Contains(strings.ToLower(p.name), "mcp") {
			n += 5
		}
		return n
	}
	slices.SortFunc(programs, func(a, b program) int {
		return cmp.Or(score(b)-score(a), len(a.name)-len(b.name), strings.Compare(a.name, b.name))
	})
}

// recognise returns the project in c.
func recognise(c *code, o Options) (*project, error) {
	kinds := projectKinds
	switch {
	case c.format == wheel || c.format == sourcePackage:
		kinds = []func(*code, Options) (*project, error){distributionProject}
	case c.format == mcpBundle:
		kinds = []func(*code, Options) (*project, error){bundleProject}
	case c.pythonMember != "" || o.Launcher.Python.Program != "":
		kinds = []func(*code, Options) (*project, error){pythonProject}
	case c.workspace != "":
		kinds = []func(*code, Options) (*project, error){nodeProject}
	}
	var declared, others []*project
	for _, kind := range kinds {
		p, err := kind(c, o)
		switch {
		case err != nil:
			return nil, fault.Input("%w", inertError{err})
		case p != nil && p.manifest:
			declared = append(declared, p)
		case p != nil:
			others = append(others, p)
		}
	}
	projects := slices.Concat(declared, others)

	if len(o.Command) > 0 {
		if language := commandLanguage(c.files, o.Command[0]); language != nil {
			if i := slices.IndexFunc(projects, func(p *project) bool { return p.language == language }); i >= 0 {
				return projects[i], nil
			}
		}
		// A module's program that is built already needs no compiler.
		if len(declared) > 0 && (declared[0].language != nil || firstFile(c.files, o.Command[0]) == "") {
			return declared[0], nil
		}
		return &project{dir: AppDir}, nil
	}

	reason := fault.Input("it holds no package.json, Python program, Go program or Linux executable; say how to start it with --command")
	for i, p := range projects {
		if p.builds {
			return p, nil
		}
		dir, err := fs.Sub(c.files, cmp.Or(c.workspace, "."))
		if err == nil {
			_, err = p.programs(dir, o)
		}
		if err == nil {
			return p, nil
		}
		if i == 0 {
			reason = err
		}
		if i+1 == len(declared) {
			break // a stray script is not what a manifest describes
		}
	}
	return nil, reason
}
