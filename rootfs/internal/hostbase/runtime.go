package hostbase

import (
	"context"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/part"
)

// A CellRuntime is a language's interpreter as a cell has it.
type CellRuntime struct {
	Program string // its path there
	Version string
	Key     string       // tells it from others, since compiled dependencies are for one runtime
	Host    *Interpreter // that it is a copy of; nil in a base of the user's own
}

// Runtime returns the interpreter that the build uses for l.
func (c *Cells) Runtime(ctx context.Context, l *Language) (CellRuntime, error) {
	if c.Given != nil {
		return c.givenRuntime(ctx, l)
	}
	i, err := c.Needs.interpreter(ctx, c.Store.Cache, l)
	if err != nil {
		return CellRuntime{}, err
	}
	return CellRuntime{"/usr/bin/" + l.Program, i.Version, string(i.Stamp), i}, nil
}

// InRange reports whether a version is in a range. One that cannot be read holds all.
func InRange(version, versions string) bool {
	wanted, err := semver.NewConstraint(versions)
	if err != nil {
		return true
	}
	v, err := semver.NewVersion(version)
	return err == nil && wanted.Check(v)
}

// HasRuntime reports whether the build can have a version of l that is in the range.
func (c *Cells) HasRuntime(ctx context.Context, l *Language, versions string) bool {
	if r := c.Needs.Runtimes[l]; c.Given != nil || r != nil && r.Program != "" {
		r, err := c.Runtime(ctx, l)
		return err == nil && InRange(r.Version, versions)
	}
	i, err := l.Choose(ctx, c.Store.Cache, l.Candidates(), versions)
	return err == nil && InRange(i.Version, versions)
}

// givenRuntime finds l in the user's base, and asks it for its version in a cell.
func (c *Cells) givenRuntime(ctx context.Context, l *Language) (CellRuntime, error) {
	r := CellRuntime{Program: c.Given.LookPath(l.Program, "/"), Key: c.Given.Part.Digest}
	if r.Program == "" {
		return r, fault.Input("the target needs %s, and the base has none on its PATH; give another --base", l.Program)
	}
	var err error
	label := "the version of " + l.Program + " in a base"
	r.Version, err = part.Remember(ctx, c.Store.Cache, label, []string{r.Key, r.Program}, func() (string, error) {
		argv := append([]string{r.Program}, l.writeVersion...)
		launch := part.Launch{Dir: part.AppDir, Argv: argv, Env: c.Given.Environment()}
		files, err := c.Run(ctx, Task{Tools: Tools{given: true}, Input: part.NewFileSet(), Launch: launch})
		if err != nil {
			return "", part.StepFailure("run "+l.Program+" in the base", err)
		}
		v, err := semver.StrictNewVersion(string(files.Read("/version")))
		if err != nil {
			return "", fmt.Errorf("read the version of the base's %s: %w", l.Program, err)
		}
		return v.String(), nil
	})
	return r, err
}

// ClientOf returns the host's interpreter whose package client a runtime uses.
func (c *Cells) ClientOf(ctx context.Context, l *Language, r CellRuntime) (*Interpreter, error) {
	if r.Host != nil {
		return r.Host, nil
	}
	return l.Choose(ctx, c.Store.Cache, l.Candidates(), "~"+r.Version[:strings.LastIndex(r.Version, ".")])
}
