package hostbase

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
	"proofcell/rootfs/internal/part"
)

// Needs are what a base holds beyond the shell and its utilities.
type Needs struct {
	Runtimes  map[*Language]*RuntimeNeed
	programs  []string // by absolute path on the host
	libraries []string // by name, from the standard folders
}

// A RuntimeNeed is what has been asked of one language's runtime, and the one that was taken.
type RuntimeNeed struct {
	Program  string // the one that the user chose, if any
	Versions string
	Found    *Interpreter
}

// Chosen returns what the user has said about a runtime.
func (r *RuntimeNeed) Chosen() string {
	if r == nil {
		return ""
	}
	return r.Program + " " + r.Versions
}

// clone returns needs that can be added to. The runtimes in both stay the same.
func (n *Needs) clone() Needs {
	return Needs{maps.Clone(n.Runtimes), slices.Clone(n.programs), slices.Clone(n.libraries)}
}

// AddLanguage asks for a runtime. The first program and the first range count.
func (n *Needs) AddLanguage(l *Language, program, versions string) {
	if n.Runtimes == nil {
		n.Runtimes = map[*Language]*RuntimeNeed{}
	}
	if n.Runtimes[l] == nil {
		n.Runtimes[l] = &RuntimeNeed{}
	}
	r := n.Runtimes[l]
	r.Program = cmp.Or(r.Program, program)
	r.Versions = cmp.Or(r.Versions, versions)
}

// AddCommand asks for the runtime that the user's command names, if it names one.
// A name such as python3.12 selects that version.
func (n *Needs) AddCommand(program string) {
	if l := LanguageOf(program); l != nil {
		n.AddLanguage(l, "", VersionInName(program))
	}
}

// VersionInName returns the range that a name such as python3.12 asks for, or "".
func VersionInName(program string) string {
	if version := strings.TrimPrefix(path.Base(program), "python"); strings.HasPrefix(version, "3.") {
		return "~" + version
	}
	return ""
}

// AddProgram asks for a host program that the user named, and for its interpreter.
func (n *Needs) AddProgram(program string) error {
	l := LanguageOf(program)
	if l != nil && !strings.Contains(program, "/") {
		n.AddCommand(program)
		return nil
	}
	name, err := exec.LookPath(program)
	if err == nil {
		name, err = filepath.Abs(name)
	}
	if err != nil {
		return fault.Input("--with: the host has no program %q; install it, or give its path", program)
	}
	if l != nil {
		n.AddLanguage(l, name, "")
		return nil
	}
	if slices.Contains(n.programs, name) {
		return nil
	}
	n.programs = append(n.programs, name)

	head, err := ReadHostHead(name)
	if err != nil {
		return fault.Input("--with: %w", err)
	}
	words := Shebang(head)
	if len(words) == 0 || slices.Contains(Utilities(), path.Base(words[0])) {
		return nil
	}
	if l := LanguageOf(words[0]); l != nil {
		n.AddLanguage(l, "", "")
		return nil
	}
	return n.AddProgram(words[0])
}

// ReadHostHead returns enough of a host's file to tell a script or an executable.
func ReadHostHead(name string) ([]byte, error) {
	head, err := part.ReadHead(os.DirFS(filepath.Dir(name)), filepath.Base(name), MaxShebang)
	if e, ok := err.(*fs.PathError); ok {
		e.Path = name
	}
	return head, err
}

// AddLibrariesOf asks for the libraries that an executable of a target needs and
// does not bring along.
func (n *Needs) AddLibrariesOf(app *part.Files, program string) error {
	const maxLibraries = 256
	var own map[string]string
	var seen []string
	for queue := []string{program}; len(queue) > 0; queue = queue[1:] {
		o, err := readTargetObject(app, queue[0])
		if err != nil {
			return fault.Input("%q cannot run here: %w", queue[0], part.Inert(err))
		}
		if o.Loader != "" {
			o.Needed = append(o.Needed, path.Base(o.Loader))
		}
		for _, library := range o.Needed {
			if slices.Contains(seen, library) || slices.Contains(CommonLibraries, library) {
				continue
			}
			seen = append(seen, library)
			if len(seen) > maxLibraries {
				return fault.Input("%q needs over %d libraries", program, maxLibraries)
			}
			if own == nil {
				own = librariesIn(app)
			}
			if name, ok := own[path.Base(library)]; ok {
				queue = append(queue, name)
			} else if standardLibrary(library) == "" {
				return fault.Input("%q needs %.100q, which is not among the host's standard libraries; "+
					"install it, or link the program statically", program, library)
			} else if !strings.HasPrefix(library, "ld-linux") { // every base has glibc's loader
				n.libraries = append(n.libraries, library)
			}
		}
	}
	return nil
}

// librariesIn returns the paths of an app's libraries, by name.
func librariesIn(app fs.FS) map[string]string {
	libraries := map[string]string{}
	_ = fs.WalkDir(app, ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && IsLibraryName(e.Name()) && part.IsFile(app, name) {
			libraries[e.Name()] = name
		}
		return nil
	})
	return libraries
}

// interpreter returns the host's runtime that meets the need for l.
func (n *Needs) interpreter(ctx context.Context, store *cache.Store, l *Language) (*Interpreter, error) {
	r := n.Runtimes[l]
	if r.Found != nil {
		return r.Found, nil
	}
	candidates := []string{r.Program}
	if r.Program == "" {
		candidates = l.Candidates()
	}
	var err error
	r.Found, err = l.Choose(ctx, store, candidates, r.Versions)
	return r.Found, err
}
