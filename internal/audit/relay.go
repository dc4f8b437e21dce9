package audit

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"proofcell/guest/wire"
	"proofcell/internal/repair"
	"proofcell/probe"
)

// Relay runs a server in a cell with its standard streams joined to the given
// ones, until it ends. It sends the server nothing of its own and plants no
// decoy. The timeout bounds only the build.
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
	limited, cancel := context.WithTimeoutCause(ctx, j.Timeout, errTimeout)
	defer cancel()
	if err := j.build(limited, j.options()); err != nil {
		return wire.Exit{}, err
	}
	launch, samples, err := probe.Expand(j.launch(repair.Recipe{}), *j.Seed)
	if err != nil {
		return wire.Exit{}, err
	}
	cell, err := j.sandbox.Open(ctx, j.image.Parts, j.limits())
	if err != nil {
		return wire.Exit{}, err
	}
	defer func() { err = errors.Join(err, cell.Close()) }()
	defer context.AfterFunc(ctx, func() { _ = cell.Close() })()
	if err := cell.Plant(ctx, wire.World{Files: samples}); err != nil {
		return wire.Exit{}, err
	}
	if err := j.connect(ctx, cell); err != nil {
		return wire.Exit{}, err
	}
	stdio, err := cell.Start(ctx, wire.Command{Argv: launch.Argv, Dir: launch.Dir, Env: launch.Env, Direct: true, Untraced: true})
	if err != nil {
		return wire.Exit{}, err
	}
	j.step("running under %s", j.sandbox.Name())
	go func() {
		_, _ = io.Copy(stdio.Stdin, stdin) // the server may end first
		_ = stdio.Stdin.Close()
	}()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(stderr, stdio.Stderr) })
	copying.Go(func() {
		if _, err := io.Copy(stdout, stdio.Stdout); err != nil && !errors.Is(err, wire.ErrClosed) && !errors.Is(err, os.ErrClosed) {
			_ = cell.Close() // the client has gone
		}
	})
	exit, err := cell.Wait(ctx)
	copying.Wait()
	return exit, err
}
