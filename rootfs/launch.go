package rootfs

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// resolveLaunch turns a command into a launch, and notes what that needs of the base.
// A script is put behind its interpreter, whose path in the script is seldom the
// cell's. A program that the app lacks is left for locate.
func resolveLaunch(cells *hostbase.Cells, files *part.Files, p *plugin.Project, argv []string) (part.Launch, error) {
	launch := part.Launch{Argv: slices.Clone(argv), Dir: p.Dir}
	dirs := hostbase.SystemPath
	if cells.Given != nil {
		launch.Env = cells.Given.Environment()
		dirs = cells.Given.Path()
	}
	launch.Env = slices.Concat(launch.Env, []string{"PATH=" + strings.Join(slices.Concat(dirs, p.Bins), ":")}, p.Env)
	const maxInterpreters = 4
	for range maxInterpreters {
		program := launch.Argv[0]
		name := findInApp(files, p, program)
		if name == "" {
			if l := hostbase.LanguageOf(program); l != nil {
				cells.Needs.AddLanguage(l, "", "")
				if strings.HasPrefix(program, part.AppDir+"/") { // a virtual environment's link to its author's Python
					launch.Argv[0] = l.Program
				}
			} else if strings.Contains(program, "/") && !path.IsAbs(program) || strings.HasPrefix(program, part.AppDir+"/") {
				return part.Launch{}, fault.Input("the target has no file %q; check --command", program)
			}
			return launch, nil
		}
		head, err := part.ReadHead(files, name, hostbase.MaxShebang)
		if err != nil {
			return part.Launch{}, err
		}
		launch.Argv[0] = path.Join(part.AppDir, name)
		if bytes.HasPrefix(head, []byte(part.ELFMagic)) {
			if cells.Given != nil {
				return launch, nil
			}
			return launch, cells.Needs.AddLibrariesOf(files, name)
		}
		words := hostbase.ScriptInterpreter(name, head)
		if words == nil && p.Language != nil {
			words = []string{p.Language.Program}
		}
		if words == nil {
			return part.Launch{}, fault.Input("%q is neither a Linux executable nor a script; "+
				"name its interpreter in --command", program)
		}
		launch.Argv = append(words, launch.Argv...)
	}
	return part.Launch{}, fault.Input("%q has too many levels of interpreters; say how to start it with --command", argv[0])
}

// findInApp returns the name in the app's files of a command's program, or "".
func findInApp(files fs.FS, p *plugin.Project, program string) string {
	dirs := []string{p.Dir}
	switch {
	case path.IsAbs(program):
		dirs = []string{"/"}
	case strings.Contains(program, "/"):
	case hostbase.LanguageOf(program) != nil || slices.Contains(hostbase.Utilities(), program):
		return ""
	default:
		dirs = append(slices.Clone(p.Bins), p.Dir)
	}
	for _, dir := range dirs {
		if name, ok := strings.CutPrefix(path.Join(dir, program), part.AppDir+"/"); ok && part.IsFile(files, name) {
			return name
		}
	}
	return ""
}

// locate makes absolute the path of a launch's program, which is either in the
// app already or has to be in the base.
func locate(given *hostbase.Container, base fs.FS, launch *part.Launch) error {
	program := launch.Argv[0]
	if strings.HasPrefix(program, part.AppDir+"/") {
		return nil
	}
	// A user's command may give the host's path of a program that the base has elsewhere.
	names := []string{program, "/usr/bin/" + path.Base(program)}
	remedy := "add it with --with"
	if given != nil {
		names = []string{program, given.LookPath(path.Base(program), "/")}
		remedy = "give another --base"
		if l := hostbase.LanguageOf(program); l != nil {
			names = append(names, given.LookPath(l.Program, "/"))
		}
	}
	for _, name := range names {
		if path.IsAbs(name) && part.IsFile(base, path.Clean(name)[1:]) {
			launch.Argv[0] = name
			return nil
		}
	}
	return fault.Input("the cell has no program %q; %s, or give another --command", program, remedy)
}
