package pypi

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/internal/pyfiles"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/pypi/config"
)

const requirementsFile = "requirements.txt"

// requirements are what an installer is asked to install.
type requirements struct {
	lines, constraints []string
	options            launcher.PythonOptions // pip's, from a requirements.txt
	indexes            []string               // that a lock file takes packages from
	// local says that some are paths in the target, whose build back ends the installer runs.
	local bool
}

var (
	editableOption    = lazy.Regexp(`^(-e\s*|--editable[\s=]*)`)
	projectItself     = lazy.Regexp(`^(-e\s*|--editable[\s=]*)?\./?$`)
	remoteRequirement = lazy.Regexp(`^(` + pyfiles.NamePattern + `@\s*)?(https?|git\+(https?|ssh|git))://\S+(\s+;[^\r\n]*)?$`)
	pathRequirement   = lazy.Regexp(`^(?:` + pyfiles.NamePattern + `@\s*)?` +
		`(?:file:(?://\$\{PROJECT_ROOT\}/|///\$\{PROJECT_ROOT\}/)?|\{root:uri\}/)?([\w./+-]+)(\[[\w,.-]*\])?$`)
)

// readRequirements returns what a project asks for: what its requirements.txt
// does, or else the dependencies in its pyproject.toml.
func readRequirements(files fs.FS, meta pyproject) (requirements, error) {
	var r requirements
	file := pyfiles.Requirements{Lines: []string{"."}}
	if part.IsFile(files, requirementsFile) {
		var err error
		file, err = pyfiles.ReadRequirements(requirementsFile, func(name string) ([]byte, error) { return part.ReadText(files, name) })
		if err != nil {
			return r, err
		}
	}
	for _, option := range file.Options {
		r.options = append(r.options, strings.TrimSuffix(option.Name+"="+option.Value, "="))
	}
	for _, line := range file.Constraints {
		if !pyfiles.IsFromIndex(line) {
			return r, fmt.Errorf("the constraint %q is not a package with its versions", line)
		}
	}
	r.constraints = file.Constraints
	lines := file.Lines
	if rest := slices.DeleteFunc(slices.Clone(lines), projectItself().MatchString); len(rest) < len(lines) {
		lines = append(rest, meta.Project.Dependencies...)
	}
	return r, r.add(files, lines...)
}

// add takes packages of a registry, URLs, which are for the proxy to allow or
// refuse, and paths within files.
func (r *requirements) add(files fs.FS, lines ...string) error {
	for _, line := range lines {
		if !pyfiles.IsOneLine(line) {
			return fmt.Errorf("the requirement %q is not one line", line)
		}
		plain := editableOption().ReplaceAllString(line, "")
		if pyfiles.IsFromIndex(line) || remoteRequirement().MatchString(plain) {
			r.lines = append(r.lines, plain)
			continue
		}
		m := pathRequirement().FindStringSubmatch(plain)
		if m == nil {
			return fmt.Errorf("the requirement %q is not a package, a URL or a path", line)
		}
		name := path.Clean(m[1])
		if !part.IsFile(files, name) && !part.IsFolder(files, name) {
			return fmt.Errorf("the requirement %q is not a path inside the target", line)
		}
		r.lines = append(r.lines, path.Join(packageDir, name)+m[2])
		r.local = true
	}
	return nil
}

// addLock holds the requirements to the versions and hashes in the lock file of another tool than uv.
// If that lists just what is to be installed, it takes their place, unless keep is set.
func (r *requirements) addLock(files fs.FS, name string, keep bool) error {
	content, err := part.ReadText(files, name)
	if err != nil {
		return err
	}
	lock, err := config.ParseLock(name, content)
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	if lock.Whole && !keep {
		r.lines = nil
	}
	for _, p := range lock.Packages {
		line := p.Requirement()
		switch {
		case p.Folder != "" && path.Clean(p.Folder) == ".":
		case p.Folder != "":
			if err := r.add(files, "./"+p.Folder); err != nil {
				return pythonMismatch("move it into the project",
					"its %s takes %s from a folder outside the target", name, p.Name)
			}
		case p.Elsewhere || !pyfiles.IsFromIndex(line):
			return pythonMismatch("lock the project with uv",
				"its %s takes %s from a repository or an archive, which cannot be followed here", name, p.Name)
		case lock.Whole:
			r.lines = append(r.lines, line)
		default:
			r.constraints = append(r.constraints, line)
		}
		if p.Index != "" && !slices.Contains(r.indexes, p.Index) {
			r.indexes = append(r.indexes, p.Index)
		}
	}
	return nil
}

// addPins adds what the user's virtual environment holds. A project that uv syncs is only compared with that.
func (p *pythonPlan) addPins(pins []string) error {
	if i := slices.IndexFunc(pins, func(pin string) bool { return !pyfiles.IsFromIndex(pin) }); i >= 0 {
		return fmt.Errorf("%.100q is not a package with its version", pins[i])
	}
	// If one line has a hash, pip wants one on all.
	isHashed := slices.ContainsFunc(p.lines, func(line string) bool { return strings.Contains(line, "--hash") })
	if p.sync == nil && !isHashed {
		p.lines = slices.Concat(p.lines, pins)
	}
	return nil
}

// addPlanOptions adds the options and indexes that a target's own files give.
func (x *installer) addPlanOptions(r requirements) error {
	options := r.options
	for _, address := range r.indexes {
		if !x.isPublic(address) {
			options = append(options, "--index="+address)
		}
	}
	if len(options) > len(r.options) {
		options = append(options, "--index-strategy=unsafe-best-match") // the hashes say which index's file it is
	}
	return x.addOptions(options)
}
