package rootfs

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
)

// needs are what a base holds beyond the shell and its utilities.
type needs struct {
	runtimes  map[*language]*runtimeNeed
	programs  []string // by absolute path on the host
	libraries []string // by name, from the standard folders
}

type runtimeNeed struct {
	program  string // the one that the user chose, if any
	versions string
	found    *interpreter
}

// chosen returns what the user has said about a runtime.
func (r *runtimeNeed) chosen() string {
	if r == nil {
		return ""
	}
	return r.program + " " + r.versions
}

// clone returns needs that can be added to. The runtimes in both stay the same.
func (n *needs) clone() needs {
	return needs{maps.Clone(n.runtimes), slices.Clone(n.programs), slices.Clone(n.libraries)}
}

// addLanguage asks for a runtime. The first program and the first range count.
func (n *needs) addLanguage(l *language, program, versions string) {
	if n.runtimes == nil {
		n.runtimes = map[*language]*runtimeNeed{}
	}
	if n.runtimes[l] == nil {
		n.runtimes[l] = &runtimeNeed{}
	}
	r := n.runtimes[l]
	r.program, r.versions = cmp.Or(r.program, program), cmp.Or(r.versions, versions)
}

// addCommand asks for the runtime that the user's command names, if it names one.
// A name such as python3.12 selects that version.
func (n *needs) addCommand(program string) {
	if l := languageOf(program); l != nil {
		n.addLanguage(l, "", versionInName(program))
	}
}

func versionInName(program string) string {
	if version := strings.TrimPrefix(path.Base(program), "python"); strings.HasPrefix(version, "3.") {
		return "~" + version
	}
	return ""
}

// addProgram asks for a host program that the user named, and for its interpreter.
func (n *needs) addProgram(program string) error {
	l := languageOf(program)
	if l != nil && !strings.Contains(program, "/") {
		n.addCommand(program)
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
		n.addLanguage(l, name, "")
		return nil
	}
	if slices.Contains(n.programs, name) {
		return nil
	}
	n.programs = append(n.programs, name)

	head, err := readHostHead(name)
	if err != nil {
		return fault.Input("--with: %w", err)
	}
	words := shebang(head)
	if len(words) == 0 || slices.Contains(utilities(), path.Base(words[0])) {
		return nil
	}
	if l := languageOf(words[0]); l != nil {
		n.addLanguage(l, "", "")
		return nil
	}
	return n.addProgram(words[0])
}

func readHostHead(name string) ([]byte, error) {
	head, err := readHead(os.DirFS(filepath.Dir(name)), filepath.Base(name), maxShebang)
	if e, ok := err.(*fs.PathError); ok {
		e.Path = name
	}
	return head, err
}

// addLibrariesOf asks for the libraries that an executable of a target needs and
// does not bring along.
func (n *needs) addLibrariesOf(app *partFiles, program string) error {
	const maxLibraries = 256
	var own map[string]string
	var seen []string
	for queue := []string{program}; len(queue) > 0; queue = queue[1:] {
		o, err := readTargetObject(app, queue[0])
		if err != nil {
			return fault.Input("%q cannot run here: %w", queue[0], inertError{err})
		}
		if o.loader != "" {
			o.needed = append(o.needed, path.Base(o.loader))
		}
		for _, library := range o.needed {
			if slices.Contains(seen, library) || slices.Contains(commonLibraries, library) {
				continue
			}
			if seen = append(seen, library); len(seen) > maxLibraries {
				return fault.Input("%q needs over %d libraries", program, maxLibraries)
			}
			if own == nil {
				own = librariesIn(app)
			}
			if name, ok := own[path.Base(library)]; ok {
				queue = append(queue, name)
			} else if standardLibrary(library) == "" {
				return fault.Input("%q needs %.100q, which is not among the host's standard libraries; install it, or link the program statically", program, library)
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
		if err == nil && isLibraryName(e.Name()) && isFile(app, name) {
			libraries[e.Name()] = name
		}
		return nil
	})
	return libraries
}

// interpreter returns the host's runtime that meets the need for l.
func (n *needs) interpreter(ctx context.Context, store *cache.Store, l *language) (*interpreter, error) {
	r := n.runtimes[l]
	if r.found != nil {
		return r.found, nil
	}
	candidates := []string{r.program}
	if r.program == "" {
		candidates = l.candidates()
	}
	var err error
	r.found, err = l.choose(ctx, store, candidates, r.versions)
	return r.found, err
}
