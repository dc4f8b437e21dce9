package rootfs

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
)

// systemPath is the base's part of a cell's PATH.
var systemPath = []string{"/usr/local/bin", "/usr/bin", "/bin"}

// maxShebang is how much of a script's first line Linux reads.
const maxShebang = 256

// shebang returns the words after the "#!" that starts a script, less any env.
func shebang(head []byte) []string {
	line, ok := bytes.CutPrefix(head, []byte("#!"))
	if !ok {
		return nil
	}
	line, _, _ = bytes.Cut(line, []byte("\n"))
	words := strings.Fields(string(line))
	if len(words) > 1 && path.Base(words[0]) == "env" {
		words = words[1:]
		for len(words) > 1 && (words[0][0] == '-' || strings.Contains(words[0], "=")) {
			words = words[1:]
		}
	}
	return words
}

// scriptInterpreter returns what runs a script of a target: a program's bare
// name and its options. It returns nil if the script does not tell.
func scriptInterpreter(name string, head []byte) []string {
	if words := shebang(head); len(words) > 0 {
		words[0] = path.Base(words[0])
		if l := languageOf(words[0]); l != nil {
			words[0] = l.program
		}
		return words
	}
	switch {
	case isJavaScript(name):
		return []string{node.program}
	case isPython(name):
		return []string{python.program}
	case path.Ext(name) == ".sh":
		return []string{"sh"}
	}
	return nil
}

// commandLanguage returns the runtime that a command's program is or runs on, if any.
func commandLanguage(files fs.FS, program string) *language {
	name := firstFile(files, program)
	if name == "" {
		return languageOf(program)
	}
	head, _ := readHead(files, name, maxShebang) // resolve reports a file that cannot be read
	if words := scriptInterpreter(name, head); words != nil {
		return languageOf(words[0])
	}
	return nil
}

// resolve turns a command into a launch, and notes what that needs of the base.
// A script is put behind its interpreter, whose path in the script is seldom the
// cell's. A program that the app lacks is left for locate.
func (j *job) resolve(files *partFiles, p *project, argv []string) (Launch, error) {
	launch, dirs := Launch{Argv: slices.Clone(argv), Dir: p.dir}, systemPath
	if j.given != nil {
		launch.Env, dirs = j.given.env(), j.given.path()
	}
	launch.Env = slices.Concat(launch.Env, []string{"PATH=" + strings.Join(slices.Concat(dirs, p.bins), ":")}, p.env)
	const maxInterpreters = 4
	for range maxInterpreters {
		program := launch.Argv[0]
		name := findInApp(files, p, program)
		if name == "" {
			if l := languageOf(program); l != nil {
				j.needs.addLanguage(l, "", "")
				if strings.HasPrefix(program, AppDir+"/") { // a virtual environment's link to its author's Python
					launch.Argv[0] = l.program
				}
			} else if strings.Contains(program, "/") && !path.IsAbs(program) || strings.HasPrefix(program, AppDir+"/") {
				return Launch{}, fault.Input("the target has no file %q; check --command", program)
			}
			return launch, nil
		}
		head, err := readHead(files, name, maxShebang)
		if err != nil {
			return Launch{}, err
		}
		launch.Argv[0] = path.Join(AppDir, name)
		if bytes.HasPrefix(head, []byte(elfMagic)) {
			if j.given != nil {
				return launch, nil
			}
			return launch, j.needs.addLibrariesOf(files, name)
		}
		words := scriptInterpreter(name, head)
		if words == nil && p.language != nil {
			words = []string{p.language.program}
		}
		if words == nil {
			return Launch{}, fault.Input("%q is neither a Linux executable nor a script; name its interpreter in --command", program)
		}
		launch.Argv = append(words, launch.Argv...)
	}
	return Launch{}, fault.Input("%q has too many levels of interpreters; say how to start it with --command", argv[0])
}

// findInApp returns the name in the app's files of a command's program, or "".
func findInApp(files fs.FS, p *project, program string) string {
	dirs := []string{p.dir}
	switch {
	case path.IsAbs(program):
		dirs = []string{"/"}
	case strings.Contains(program, "/"):
	case languageOf(program) != nil || slices.Contains(utilities(), program):
		return ""
	default:
		dirs = append(slices.Clone(p.bins), p.dir)
	}
	for _, dir := range dirs {
		if name, ok := strings.CutPrefix(path.Join(dir, program), AppDir+"/"); ok && isFile(files, name) {
			return name
		}
	}
	return ""
}

// locate makes absolute the path of a launch's program, which is either in the
// app already or has to be in the base.
func (j *job) locate(base fs.FS, launch *Launch) error {
	program := launch.Argv[0]
	if strings.HasPrefix(program, AppDir+"/") {
		return nil
	}
	// A user's command may give the host's path of a program that the base has elsewhere.
	names, remedy := []string{program, "/usr/bin/" + path.Base(program)}, "add it with --with"
	if j.given != nil {
		names, remedy = []string{program, j.given.lookPath(path.Base(program), "/")}, "give another --base"
		if l := languageOf(program); l != nil {
			names = append(names, j.given.lookPath(l.program, "/"))
		}
	}
	for _, name := range names {
		if path.IsAbs(name) && isFile(base, path.Clean(name)[1:]) {
			launch.Argv[0] = name
			return nil
		}
	}
	return fault.Input("the cell has no program %q; %s, or give another --command", program, remedy)
}
