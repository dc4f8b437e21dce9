package session

import (
	"context"
	"errors"
	"slices"
	"strings"

	"proofcell/internal/finding"
	"proofcell/probe/internal/trace"
)

// maxPlayed bounds the bytes of the traces that Play returns.
const maxPlayed = 32 << 20

// Play runs a scenario in a fresh cell, and returns a trace for the start and for each step. The last one also has
// what the server did before it came to rest. Nothing else sees them. If the server fails early there are fewer,
// which is no error: an error is the host's, or the context's.
func (t *Target) Play(ctx context.Context, scenario trace.Scenario) ([]*trace.Trace, error) {
	signs := strings.Join(scenario.Signs, "\n")
	_, needed := t.needRepeats.Load(signs)
	skipped := repeats(scenario.Steps)
	if signs != "" && !needed && len(skipped) > 0 {
		traces, err := t.playWithout(ctx, scenario, skipped)
		if err != nil || len(traces) > len(scenario.Steps) && shows(traces[len(traces)-1], scenario.Signs) {
			return traces, err
		}
		t.needRepeats.Store(signs, true)
	}
	return t.playWithout(ctx, scenario, nil)
}

// repeats returns the places of the calls whose tool has had a few since the last step of another kind.
func repeats(steps []trace.Step) map[int]bool {
	const few = 3
	places := map[int]bool{}
	calls := map[string]int{}
	for i, step := range steps[:max(0, len(steps)-1)] {
		if step.Action != trace.Call {
			clear(calls)
			continue
		}
		calls[step.Origin.Tool]++
		if calls[step.Origin.Tool] > few {
			places[i] = true
		}
	}
	return places
}

func shows(t *trace.Trace, signs []string) bool {
	shown := t.Signs()
	return !slices.ContainsFunc(signs, func(sign string) bool { return !slices.Contains(shown, sign) })
}

// playWithout gives an empty trace for each step that it skips.
func (t *Target) playWithout(ctx context.Context, scenario trace.Scenario, skipped map[int]bool) ([]*trace.Trace, error) {
	var traces []*trace.Trace
	weight := 0
	keep := func(seen *trace.Trace) {
		// Only the latest trace stays whole once there is too much.
		if last := len(traces) - 1; weight > maxPlayed {
			traces[last] = &trace.Trace{Origin: traces[last].Origin}
			traces[last].Dropped = 1
			traces[last].DroppedWhy = trace.TooMuch
		}
		weight += seen.Weight()
		traces = append(traces, seen)
	}
	s := New(t)
	s.private = true
	s.Script(ctx, keep, func() {})
	err := s.play(ctx, scenario, skipped)
	if err == nil && !s.server.lost {
		traces[len(traces)-1].Add(s.server.rest(ctx, t.Waits))
	}
	if _, failed := errors.AsType[*StartError](err); failed {
		err = nil
	}
	return traces, errors.Join(err, s.Drop(), ctx.Err())
}

func (s *Session) play(ctx context.Context, scenario trace.Scenario, skipped map[int]bool) error {
	if err := s.StartAs(ctx, scenario); err != nil {
		return err
	}
	for i, step := range scenario.Steps {
		if skipped[i] {
			s.sink(&trace.Trace{Origin: trace.Origin{Phase: finding.Idling}})
			continue
		}
		needsServer := step.Action == trace.Call || step.Action == trace.Meet
		if needsServer && !s.Alive(ctx) {
			continue // a second start may follow
		}
		if needsServer && !s.server.listed {
			listing, cancel := context.WithTimeout(ctx, s.target.Waits.Valid)
			s.Tools(listing) // as every client does before it calls one
			cancel()
		}
		_, err := s.Do(ctx, step)
		// A start that failed is part of the scenario, if more follows it.
		_, failed := errors.AsType[*StartError](err)
		if err != nil && (!failed || i == len(scenario.Steps)-1) {
			return err
		}
	}
	return nil
}

// Script hands the session over to a caller that takes it from step to step. Its traces then go to sink, and relist
// is called when the tools are due to be listed again. A server that ends is not replaced, and its cell stays open.
func (s *Session) Script(ctx context.Context, sink func(*trace.Trace), relist func()) {
	if s.server != nil {
		s.Observe(ctx, finding.Idling) // what is left of earlier calls
		s.Stderr = s.server.stderr()
	}
	s.sink = sink
	s.relist = relist
}

// scripted reports whether [Session.Script] has been called.
func (s *Session) scripted() bool { return s.relist != nil }

// StartAs starts a server in a fresh cell as a scenario says, and takes none of its steps.
// The server's own failure is a [*StartError].
func (s *Session) StartAs(ctx context.Context, scenario trace.Scenario) error {
	s.scenario = scenario
	cell, err := s.target.Open(ctx)
	if err != nil {
		return err
	}
	return s.startIn(ctx, cell)
}
