package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"proofcell/guest/wire"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

type opener func(context.Context, []rootfs.Part, wire.Limits) (*sandbox.Cell, error)

// started returns a cell whose watched server has answered its first request.
func (b *bench) started(ctx context.Context, open opener) (*sandbox.Cell, error) {
	cell, err := open(ctx, b.image.Parts, sandbox.DefaultLimits())
	if err != nil {
		return nil, err
	}
	launch := b.image.Launch
	stdio, err := cell.Start(ctx, wire.Command{Argv: slices.Concat(launch.Argv, []string{wire.WorkspaceDir}), Dir: launch.Dir, Env: launch.Env, Watch: true, Direct: true})
	if err == nil {
		err = talkTo(stdio).initialize()
	}
	if err != nil {
		return nil, errors.Join(err, cell.Close())
	}
	return cell, nil
}

func talkTo(stdio wire.Stdio) *client {
	go func() { _, _ = io.Copy(io.Discard, stdio.Stderr) }()
	return newClient(stdio.Stdin, stdio.Stdout, wire.WorkspaceDir)
}

func (b *bench) fresh(ctx context.Context) (err error) {
	s, _, err := sandbox.Choose(ctx, b.host, []string{sandbox.GVisor})
	if err != nil {
		return err
	}
	original, err := b.started(ctx, s.OpenSavable)
	if err != nil {
		return err
	}
	snapshot, _, err := original.Save(ctx)
	if closeErr := original.Close(); err != nil {
		return errors.Join(err, closeErr)
	}
	defer func() { err = errors.Join(err, snapshot.Close()) }()
	return b.compare("a clean server to its first reply, gvisor", 0.3, func() (time.Duration, error) {
		began := time.Now()
		cell, stdio, err := snapshot.Restore(ctx)
		if err != nil {
			return 0, err
		}
		err = talkTo(stdio).request("ping", "{}")
		return time.Since(began), errors.Join(err, cell.Close())
	}, "a restart", func() (time.Duration, error) {
		began := time.Now()
		cell, err := b.started(ctx, s.Open)
		if err != nil {
			return 0, err
		}
		return time.Since(began), cell.Close()
	})
}
