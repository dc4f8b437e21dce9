package rootfs

import (
	"context"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"proofcell/internal/fault"
)

// A cellRuntime is a language's interpreter as a cell has it.
type cellRuntime struct {
	program string // its path there
	version string
	key     string       // tells it from others, since compiled dependencies are for one runtime
	host    *interpreter // that it is a copy of; nil in a base of the user's own
}

// runtime returns the interpreter that the job uses for l.
func (j *job) runtime(ctx context.Context, l *language) (cellRuntime, error) {
	if j.given != nil {
		return j.givenRuntime(ctx, l)
	}
	i, err := j.needs.interpreter(ctx, j.Cache, l)
	if err != nil {
		return cellRuntime{}, err
	}
	return cellRuntime{"/usr/bin/" + l.program, i.Version, string(i.Stamp), i}, nil
}

// chooseRuntime settles the runtime of a project, and of the user's command.
func (j *job) chooseRuntime(ctx context.Context, p *project) error {
	if p.prepare != nil {
		if err := p.prepare(ctx, j); err != nil {
			return err
		}
	}
	o, l := j.options, p.language
	if l != nil && o.Runtime != "" {
		j.needs.addLanguage(l, "", o.Runtime)
	}
	if len(o.Command) > 0 {
		j.needs.addCommand(o.Command[0])
	}
	if l == nil {
		return nil
	}
	j.needs.addLanguage(l, "", p.versions)
	r, err := j.runtime(ctx, l)
	if err != nil {
		return err
	}
	name := strings.TrimSuffix(l.program, "3")
	j.image.RuntimeVersion = name + " " + r.version
	if !inRange(r.version, o.Runtime) {
		return fault.Input("the target needs %s %s, and there is only %s; install that, or give a --base that has it", name, o.Runtime, r.version)
	}
	if !inRange(r.version, p.versions) {
		j.note("the target asks for %s %.80s, and runs on %s", name, p.versions, r.version)
	}
	return nil
}

// inRange reports whether a version is in a range. One that cannot be read holds all.
func inRange(version, versions string) bool {
	wanted, err := semver.NewConstraint(versions)
	if err != nil {
		return true
	}
	v, err := semver.NewVersion(version)
	return err == nil && wanted.Check(v)
}

// hasRuntime reports whether the job can have a version of l that is in the range.
func (j *job) hasRuntime(ctx context.Context, l *language, versions string) bool {
	if r := j.needs.runtimes[l]; j.given != nil || r != nil && r.program != "" {
		r, err := j.runtime(ctx, l)
		return err == nil && inRange(r.version, versions)
	}
	i, err := l.choose(ctx, j.Cache, l.candidates(), versions)
	return err == nil && inRange(i.Version, versions)
}

// givenRuntime finds l in the user's base, and asks it for its version in a cell.
func (j *job) givenRuntime(ctx context.Context, l *language) (cellRuntime, error) {
	r := cellRuntime{program: j.given.lookPath(l.program, "/"), key: j.given.part.Digest}
	if r.program == "" {
		return r, fault.Input("the target needs %s, and the base has none on its PATH; give another --base", l.program)
	}
	var err error
	r.version, err = remember(ctx, j.Cache, "the version of "+l.program+" in a base", []string{r.key, r.program}, func() (string, error) {
		launch := Launch{Dir: AppDir, Argv: append([]string{r.program}, l.writeVersion...), Env: j.given.env()}
		files, err := j.run(ctx, task{tools: tools{given: true}, input: newFileSet(), launch: launch})
		if err != nil {
			return "", stepFailure("run "+l.program+" in the base", err)
		}
		v, err := semver.StrictNewVersion(string(files.read("/version")))
		if err != nil {
			return "", fmt.Errorf("read the version of the base's %s: %w", l.program, err)
		}
		return v.String(), nil
	})
	return r, err
}

// clientOf returns the host's interpreter whose package client a runtime uses.
func (j *job) clientOf(ctx context.Context, l *language, r cellRuntime) (*interpreter, error) {
	if r.host != nil {
		return r.host, nil
	}
	return l.choose(ctx, j.Cache, l.candidates(), "~"+r.version[:strings.LastIndex(r.version, ".")])
}
