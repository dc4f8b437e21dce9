package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"proofcell/cmd/internal/repair"
	"proofcell/guest/wire"
	"proofcell/internal/fault"
	"proofcell/probe"
	"proofcell/sandbox"
)

// signalGrace is how long a relayed server has to end after a signal.
const signalGrace = 30 * time.Second

// Relay runs a server in a cell with its standard streams joined to the given ones, until it ends.
// It sends the server nothing of its own and plants no decoy. The timeout bounds only the build.
// When ctx ends, a running server gets the signal of the [fault.Interruption] that ended it, or SIGTERM.
func (a *Auditor) Relay(ctx context.Context, request Request, stdin io.Reader, stdout, stderr io.Writer) (_ wire.Exit, err error) {
	j, err := a.newJob(request)
	if err != nil {
		return wire.Exit{}, err
	}
	defer func() { err = j.finish(err) }()
	if err := j.chooseSandbox(ctx, j.Backends); err != nil {
		return wire.Exit{}, err
	}
	defer func() { err = errors.Join(err, j.detach()) }()
	if err := j.attachRelay(ctx); err != nil {
		return wire.Exit{}, err
	}
	recipe, err := j.buildAsAudited(ctx)
	if err != nil {
		return wire.Exit{}, err
	}

	// Until the server runs, an interruption ends the cell. From then on the server ends it.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	started := context.AfterFunc(ctx, end)
	cell, err := j.sandbox.Open(life, j.image.Parts, j.limitsFor(recipe))
	if err != nil {
		return wire.Exit{}, err
	}
	defer func() { err = errors.Join(err, cell.Close()) }()
	defer context.AfterFunc(life, func() { _ = cell.Close() })()
	stdio, err := j.startRelayed(life, cell, recipe)
	if err != nil {
		return wire.Exit{}, err
	}
	started()
	defer context.AfterFunc(ctx, func() {
		j.passSignal(life, cell, context.Cause(ctx))
		time.AfterFunc(signalGrace, end) // in case something still holds its streams
	})()
	j.step("running under %s", j.sandbox.Name())

	go func() {
		_, _ = io.Copy(stdio.Stdin, stdin) // the server may end first
		_ = stdio.Stdin.Close()
	}()
	var copying sync.WaitGroup
	copying.Go(func() {
		_ = j.redactor.Copy(stderr, stdio.Stderr) // clients save this in their logs
		_, _ = io.Copy(io.Discard, stdio.Stderr)  // a server that is saving must not block on a closed log
	})
	copying.Go(func() {
		if _, err := io.Copy(stdout, stdio.Stdout); err != nil && !errors.Is(err, wire.ErrClosed) && !errors.Is(err, os.ErrClosed) {
			go func() { _, _ = io.Copy(io.Discard, stdio.Stdout) }()
			j.passSignal(life, cell, err) // the client has gone
		}
	})
	exit, err := cell.Wait(life)
	j.warnOfLostChanges(life, cell)
	copying.Wait()
	return exit, err
}

// buildAsAudited makes the image, and returns the repairs that an audit on this host needed to start it.
func (j *job) buildAsAudited(ctx context.Context) (repair.Recipe, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, j.Timeout, errTimeout)
	defer cancel()
	if err := j.build(ctx, j.options()); err != nil {
		return repair.Recipe{}, err
	}
	recipe, lacking := j.auditedRecipe().ForUse(j.Launch.Args(), j.Launch.Names())
	if len(recipe.Why) > 0 {
		j.step("starting it as its audit did, less made-up values: %s", strings.Join(recipe.Why, "; "))
	}
	if len(lacking) > 0 {
		j.warn("its audit made up what it needed to start, so give it your own: " + strings.Join(lacking, ", "))
	}
	if recipe.Runtime == "" && !recipe.Period {
		return recipe, nil
	}
	return recipe, j.build(ctx, j.optionsFor(recipe))
}

func (j *job) startRelayed(ctx context.Context, cell *sandbox.Cell, recipe repair.Recipe) (wire.Stdio, error) {
	launch, files, err := probe.Expand(j.launch(recipe), *j.Seed)
	if err != nil {
		return wire.Stdio{}, err
	}
	if err := cell.Plant(ctx, wire.World{Files: files}); err != nil {
		return wire.Stdio{}, err
	}
	if err := j.connect(ctx, cell); err != nil {
		return wire.Stdio{}, err
	}
	if len(j.copies) > 0 {
		if err := cell.Track(ctx, j.copiedPlaces()); err != nil {
			return wire.Stdio{}, err
		}
	}
	return cell.Start(ctx, wire.Command{Argv: launch.Argv, Dir: launch.Dir, Env: launch.Env, Direct: true, Untraced: true})
}

// passSignal asks the server to end, and kills it if it has not done so in time.
func (j *job) passSignal(ctx context.Context, cell *sandbox.Cell, cause error) {
	signal := syscall.SIGTERM
	if interruption, ok := errors.AsType[fault.Interruption](cause); ok {
		signal = interruption.Signal
	}
	grace, cancel := context.WithTimeout(ctx, signalGrace)
	defer cancel()
	if err := cell.Signal(grace, signal); err != nil {
		_ = cell.Close() // it cannot be reached, and Wait says why
		return
	}
	if _, err := cell.Wait(grace); errors.Is(err, context.DeadlineExceeded) {
		j.warn(fmt.Sprintf("the server has not ended %s after the signal, and is killed", signalGrace))
		_ = cell.Signal(ctx, syscall.SIGKILL) // if this fails, the cell has ended
	}
}

// warnOfLostChanges names what the server changed in its copies, which end with the cell.
func (j *job) warnOfLostChanges(ctx context.Context, cell *sandbox.Cell) {
	if len(j.copies) == 0 {
		return
	}
	changes, err := cell.Changes(ctx)
	if err != nil {
		j.warn("the cell has ended, and whatever the server changed in a --copy is lost: your own files are as they were")
		return
	}
	if changes.Total == 0 {
		return
	}
	const maxNamed = 10
	verbs := map[wire.Change]string{wire.Create: "created", wire.Modify: "changed", wire.Remove: "removed"}
	var named []string
	for _, c := range changes.Listed[:min(len(changes.Listed), maxNamed)] {
		named = append(named, fmt.Sprintf("%s %.200s", verbs[c.Change], c.Path))
	}
	if more := changes.Total - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	j.warn("the server's changes to a --copy are lost, and your own files are as they were: " + strings.Join(named, ", "))
}
