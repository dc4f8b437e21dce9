package session

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/mcp"
	"proofcell/probe/internal/trace"
	"proofcell/probe/internal/world"
)

// answers returns what the decoy network says when it works.
func (s *Session) answers() []wire.Answer {
	t := s.target
	usual := t.World.Answers("http://"+t.World.PrivateAddr.String()+"/", t.Launch.Shape)
	return slices.Concat(s.scenario.Answers, usual)
}

// startIn gives the session a server that has answered its first request. On an error it closes the cell.
func (s *Session) startIn(ctx context.Context, cell Cell) error {
	if err := s.boot(ctx, cell); err != nil {
		return err
	}
	if err := s.greet(ctx, s.scenario.Start); err != nil {
		return errors.Join(err, s.Drop())
	}
	return nil
}

// boot runs the launch in a new cell, among the decoys. On an error it closes the
// cell. A program that cannot be run gives a [*StartError].
func (s *Session) boot(ctx context.Context, cell Cell) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, cell.Close())
		}
	}()
	t := s.target
	standIns := t.StandIns.filesFrom(0)
	decoys := t.World.Plant()
	decoys.Hostname = t.World.Hostname()
	extra := s.scenario.Files
	if s.scenario.Start.Plain {
		world.KeepPublicRoots(decoys.Files)
		extra = withWatchedPrograms(extra)
	}
	decoys.Patience = t.Waits.Settle
	decoys.Services = t.Services
	decoys.RowMark = t.World.RowMark()
	decoys.Files = append(decoys.Files, standIns...)
	if err := errors.Join(cell.Plant(ctx, decoys), cell.Answer(ctx, s.answers())); err != nil {
		return err
	}
	if files := slices.Concat(Files(t.Launch), extra); len(files) > 0 {
		if err := cell.Plant(ctx, wire.World{Files: files}); err != nil {
			return unstartable(err)
		}
	}
	if err := s.run(ctx, cell, s.scenario.Start); err != nil {
		return err
	}
	s.server.standIns = len(standIns)
	s.server.history = trace.Begin(s.scenario)
	return nil
}

// run starts the launch's program in a cell that is ready for it, and makes that the session's server.
func (s *Session) run(ctx context.Context, cell Cell, start trace.Start) error {
	if start.NoBait {
		if err := cell.Plant(ctx, wire.World{Files: s.target.World.Bait()}); err != nil {
			return unstartable(err)
		}
	}
	if start.Plain {
		lookout := wire.Lookout{Ports: start.Ports, Folders: []string{wire.HomeDir, wire.WorkspaceDir}}
		if err := cell.Lookout(ctx, lookout); err != nil {
			return unstartable(err)
		}
	}
	stdio, err := cell.Start(ctx, s.command(start))
	if err != nil {
		return unstartable(err)
	}
	s.target.Starts.Add(1)
	s.server = attach(ctx, cell, stdio, mcp.New(stdio.Stdin, stdio.Stdout, s.clientOptions(start)))
	s.server.triggers = start.Triggers
	s.server.plain = start.Plain
	s.server.browser = &s.target.Browser
	s.server.planted = s.scenario.Files
	if s.target.httpAddr.IsValid() {
		s.server.expected = []netip.AddrPort{s.target.httpAddr}
	}
	return nil
}

// unstartable turns the agent's refusal into a [*StartError]. Any other error is the host's.
func unstartable(err error) error {
	if failure, ok := errors.AsType[*wire.AgentError](err); ok {
		return &StartError{Cause: "it could not be started: " + failure.Message}
	}
	return err
}

func (s *Session) clientOptions(start trace.Start) mcp.Options {
	options := s.target.Client
	options.Identity = cmp.Or(start.Client, options.Identity)
	options.Discover = start.Discover
	return options
}

// greet connects to a server that has just been run, and records its start. Its only error is a [*StartError].
func (s *Session) greet(ctx context.Context, start trace.Start) error {
	server := s.server
	waits := s.target.Waits
	early, err := server.connect(ctx, s.clientOptions(start), s.target)
	if err != nil {
		server.exited(ctx, waits.Settle)
	}
	if start.Discover && server.info.Stateless() {
		s.Begin(finding.OtherEra)
	}
	// What it starts in the background belongs to its start, if it is quick.
	t := &trace.Trace{Origin: trace.Origin{Phase: finding.Start}, Observation: server.observe(ctx, waits.Settle)}
	t.Events = append(early.Events, t.Events...)
	t.Hints = append(early.Hints, t.Hints...)
	t.Dropped += early.Dropped
	t.DroppedWhy = cmp.Or(early.DroppedWhy, t.DroppedWhy)
	if err == nil {
		s.record(t)
		return nil
	}
	if server.exited(ctx, 0) && server.exit.OutOfMemory {
		t.Dropped = 0 // the cell died with it; a start that works is then watched whole
	}
	t.Fate = trace.Limited // a limit that it met says nothing of a later start
	s.record(t)
	failure := s.Failure(ctx, "it did not answer: "+Describe(err), t)
	failure.NoEndpoint = errors.As(err, new(noEndpoint))
	return failure
}
