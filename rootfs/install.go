package rootfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/archive"
	"proofcell/internal/excerpt"
	"proofcell/internal/fault"
)

// A history is what a build did, beyond making files.
type history struct {
	Records []json.RawMessage
	Notes   []string
}

const historyFile = "history.json"

// installed returns the cached app of c with its dependencies, which install makes
// if there is none. key holds all else that the result depends on.
func (j *job) installed(ctx context.Context, c *code, key []string, install func() (fileSet, error)) (Part, error) {
	o := j.options
	key = append([]string{"installed", c.Digest, c.name, fmt.Sprint(o.Before.Unix(), slices.Sorted(slices.Values(o.AllowHosts)))}, key...)
	earlier := j.history
	j.history = history{}
	dir, err := j.image.entry(ctx, j.Cache, appRole.name, j.image.Ref+" with its dependencies", key, func(dir string) error {
		app, err := install()
		if err != nil {
			return err
		}
		if err := writePart(ctx, dir, appRole, app); err != nil {
			return err
		}
		return writeJSON(filepath.Join(dir, historyFile), j.history)
	})
	if err == nil {
		err = readJSON(filepath.Join(dir, historyFile), &j.history)
	}
	j.history = history{slices.Concat(earlier.Records, j.history.Records), slices.Concat(earlier.Notes, j.history.Notes)}
	if err != nil {
		return Part{}, stepFailure("install the target", err)
	}
	return readPart(dir)
}

// stepFailure words an error, with the end of the log if it is a step's.
func stepFailure(doing string, err error) error {
	return fmt.Errorf("%s: %w%s", doing, err, excerpt.End(stepLog(err), 15))
}

func stepLog(err error) string {
	if step, ok := errors.AsType[*StepError](err); ok {
		return step.Log
	}
	return ""
}

// A task is a build step, before its cell is put together.
type task struct {
	tools   tools
	input   fileSet
	launch  Launch
	proxy   http.Handler
	watched bool // whether code of the target or its dependencies may run
}

// run runs a task in a cell, and returns what it left in AppDir.
func (j *job) run(ctx context.Context, t task) (fileSet, error) {
	if t.watched && j.Watcher == nil || !t.watched && j.Runner == nil {
		return nil, errors.New("there is no cell to do it in")
	}
	parts, env, err := j.equip(ctx, t.tools, t.watched)
	if err != nil {
		return nil, err
	}
	step := Step{Parts: parts, Launch: t.launch, Proxy: t.proxy}
	step.Launch.Env = slices.Concat(env, t.launch.Env)
	return j.stacked(appLimits, func(output *archive.Stack) error {
		input, feed := io.Pipe()
		fed := make(chan struct{})
		go func() {
			defer close(fed)
			feed.CloseWithError(t.input.writeTar(feed))
		}()
		defer func() {
			_ = input.Close()
			<-fed
		}()
		if step.Input, step.Output = input, output.Add; !t.watched {
			return j.Runner.Run(ctx, step)
		}
		record, err := j.Watcher.Watch(ctx, step)
		if len(record) > 0 {
			j.history.Records = append(j.history.Records, record)
		}
		return err
	})
}

// runWith is run with a registry's proxy, whose failure to read outranks the task's result:
// a client drops an optional package that it cannot get, and still succeeds.
func (j *job) runWith(ctx context.Context, t task, p *proxy) (fileSet, error) {
	t.proxy = p
	files, err := j.run(ctx, t)
	switch failure := p.close(); {
	case failure == nil || ctx.Err() != nil:
		return files, err
	case fault.IsInput(failure):
		return nil, failure
	default:
		return nil, fault.Host(failure)
	}
}

// shell returns the launch of a script in AppDir, with its arguments.
func shell(script string, args ...string) Launch {
	return Launch{Dir: AppDir, Argv: append([]string{"/bin/sh", "-c", strings.TrimSpace(script), "sh"}, args...)}
}
