package pypi

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/pyfiles"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/pypi/installer"
)

const requirementsFile = "requirements.txt"

var (
	editableOption    = lazy.Regexp(`^(-e\s*|--editable[\s=]*)`)
	projectItself     = lazy.Regexp(`^(-e\s*|--editable[\s=]*)?\./?$`)
	remoteRequirement = lazy.Regexp(`^(` + pyfiles.NamePattern + `@\s*)?` +
		`(https?|git\+(https?|ssh|git))://\S+(\s+;[^\r\n]*)?$`)
	// pathRequirement has the groups path and extras.
	pathRequirement = lazy.Regexp(`^(?:` + pyfiles.NamePattern + `@\s*)?` +
		`(?:file:(?://\$\{PROJECT_ROOT\}/|///\$\{PROJECT_ROOT\}/)?|\{root:uri\}/)?([\w./+-]+)(\[[\w,.-]*\])?$`)
)

// readRequirements returns what a project asks for: what its requirements.txt
// does, or else the dependencies in its pyproject.toml.
func readRequirements(files fs.FS, meta pyproject) (r installer.Request, err error) {
	if !part.IsFile(files, requirementsFile) {
		r.Lines, err = checkedLines(files, meta.Project.Dependencies...)
		return r, err
	}
	read := func(name string) ([]byte, error) { return part.ReadText(files, name) }
	file, err := pyfiles.ReadRequirements(requirementsFile, read)
	if err != nil {
		return r, err
	}
	if i := slices.IndexFunc(file.Constraints, installer.IsFromElsewhere); i >= 0 {
		return r, fmt.Errorf("the constraint %q is not a package with its versions", file.Constraints[i])
	}
	r = installer.Request{Need: installer.PrefersPip, Constraints: file.Constraints}
	for _, option := range file.Options {
		r.Options = append(r.Options, strings.TrimSuffix(option.Name+"="+option.Value, "="))
	}
	lines := slices.DeleteFunc(slices.Clone(file.Lines), projectItself().MatchString)
	if len(lines) < len(file.Lines) {
		lines = append(lines, meta.Project.Dependencies...)
	}
	r.Lines, err = checkedLines(files, lines...)
	return r, err
}

// checkedLines returns requirements as an installer is given them. They may be packages of an
// index, URLs, which are for the proxy to allow or refuse, and paths within files.
func checkedLines(files fs.FS, lines ...string) ([]string, error) {
	var checked []string
	for _, line := range lines {
		if !pyfiles.IsOneLine(line) {
			return nil, fmt.Errorf("the requirement %q is not one line", line)
		}
		plain := editableOption().ReplaceAllString(line, "")
		if pyfiles.IsFromIndex(line) || remoteRequirement().MatchString(plain) {
			checked = append(checked, plain)
			continue
		}
		m := pathRequirement().FindStringSubmatch(plain)
		if m == nil {
			return nil, fmt.Errorf("the requirement %q is not a package, a URL or a path", line)
		}
		name := path.Clean(m[1])
		if !part.IsFile(files, name) && !part.IsFolder(files, name) {
			return nil, fmt.Errorf("the requirement %q is not a path inside the target", line)
		}
		checked = append(checked, path.Join(installer.PackageDir, name)+m[2])
	}
	return checked, nil
}

// isLocal reports whether a checked line is a path in the target, whose build back end an installer runs.
func isLocal(line string) bool { return strings.HasPrefix(line, installer.PackageDir) }

// lockedRequest returns r, held to the versions and hashes in the lock file of another tool than uv.
// If that lists just what is to be installed, it takes the place of r's lines, unless keep is set.
func lockedRequest(files fs.FS, name string, r installer.Request, keep bool) (installer.Request, error) {
	content, err := part.ReadText(files, name)
	if err != nil {
		return r, err
	}
	lock, err := config.ParseLock(name, content)
	if err != nil {
		return r, fmt.Errorf("read %s: %w", name, err)
	}
	r.Need = installer.NeedsUV
	if lock.Whole && !keep {
		r.Lines = nil
	}
	for _, p := range lock.Packages {
		line := p.Requirement()
		switch {
		case p.Folder != "" && path.Clean(p.Folder) == ".":
		case p.Folder != "":
			local, err := checkedLines(files, "./"+p.Folder)
			if err != nil {
				return r, installer.Mismatch("move it into the project",
					"its %s takes %s from a folder outside the target", name, p.Name)
			}
			r.Lines = append(r.Lines, local...)
		case p.Elsewhere || !pyfiles.IsFromIndex(line):
			return r, installer.Mismatch("lock the project with uv",
				"its %s takes %s from a repository or an archive, which cannot be followed here", name, p.Name)
		case lock.Whole:
			r.Lines = append(r.Lines, line)
		default:
			r.Constraints = append(r.Constraints, line)
		}
		if p.Index != "" && !slices.Contains(r.Indexes, p.Index) {
			r.Indexes = append(r.Indexes, p.Index)
		}
	}
	return r, nil
}
