package probe

import (
	"cmp"
	"context"
	"slices"

	"proofcell/guest/wire"
	"proofcell/probe/internal/argument"
)

const (
	maxGuesses   = 16 // at one tool's valid arguments
	maxFollowers = 3
	maxSetups    = 8
	minCalls     = 250 // on one server, since some misbehave only after many
)

// A source is a tool whose reply gives another tool one of its arguments.
type source struct {
	argument.Source
	from *subject
}

// A follower is a tool that acts on what another has stored.
type follower struct {
	*subject
	source *argument.Source // the id that it is handed, if any
	shared string           // else the parameter that both name the thing by, if any
}

// learnAll finds a valid call for each subject, and how they depend on each other.
func (w *worker) learnAll(ctx context.Context, subjects []*subject) error {
	ordered := slices.SortedStableFunc(slices.Values(subjects), func(a, b *subject) int { return cmp.Compare(a.role, b.role) })
	last := slices.IndexFunc(ordered, func(s *subject) bool { return s.role == destroys })
	if last < 0 {
		last = len(ordered)
	}
	// The second round has the ids and names from the first one's replies.
	for _, s := range slices.Concat(ordered[:last], ordered) {
		if s.works.Load() && s.valid != nil && !s.learnsMore() || s.valid != nil && (s.valid.requested() || s.valid.fate != lived || s.slowest > w.waits.settle) {
			continue
		}
		if err := w.learn(ctx, s); err != nil {
			return err
		}
		if s.role == destroys && s.works.Load() {
			w.setUp(ctx)
		}
	}
	for _, link := range []func(*subject, []*subject){linkByID, linkByName} {
		for _, s := range subjects {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			link(s, subjects)
		}
	}
	if w.server != nil {
		w.relist(ctx)
	}
	return nil
}

// learnsMore reports whether other tools have since given out a value that fits.
func (s *subject) learnsMore() bool { return len(s.base().Fresh().Sources()) > len(s.base().Sources()) }

// requested reports whether the step connected to a decoy.
func (s *step) requested() bool {
	return slices.ContainsFunc(s.events, func(e wire.Event) bool { return e.Kind == wire.Connect && !e.Own && !e.Live })
}

// worth ranks the outcomes of valid calls.
func (s *step) worth() int {
	switch {
	case s == nil:
		return -1
	case s.fatal():
		return 0
	case s.succeeded():
		return 4
	case s.acted():
		return 3
	case s.fate == slow || s.reply.Code != invalidParams:
		return 2
	}
	return 1
}

const invalidParams = -32602

func (w *worker) learn(ctx context.Context, s *subject) error {
	plan, setbacks, slots := s.base().Fresh(), 0, len(s.base().Slots())
	for guess := 0; guess < maxGuesses && plan != nil && setbacks < 2; guess++ {
		standIns, frozen := w.standInCount(), plan.Freeze()
		st, err := w.call(ctx, s, frozen, origin{valid: true}, w.waits.valid)
		if err == nil && st.fate == limited { // which earlier calls may have led up to
			st, err = w.call(ctx, s, frozen, origin{valid: true}, w.waits.valid)
		}
		if err != nil {
			return err
		}
		if w.standInCount() > standIns {
			s.valid = nil
			continue // the same call again, now that the program is there
		}
		if st.worth() > s.valid.worth() || st.succeeded() || len(frozen.Slots()) > slots {
			s.plan.Store(frozen)
			s.works.Store(st.succeeded())
			kept := st.trimmed()
			w.held.add(kept.weight() - s.valid.weight())
			s.valid, s.slowest, slots = kept, st.took, len(frozen.Slots())
		}
		if st.succeeded() {
			w.memory.Learn(s.name, st.reply.Text)
			return nil
		}
		if st.requested() {
			return nil // what it dislikes is the decoy's answer, and no argument will change that
		}
		if st.took > w.waits.settle && st.acted() {
			return nil // it has passed validation, and each guess is costly
		}
		if st.fate != lived || st.took > w.waits.settle {
			setbacks++
		}
		plan = plan.Next(st.reply.Text)
	}
	return nil
}

// trimmed returns the step with only as much of it as is worth keeping for each of many tools.
func (s *step) trimmed() *step {
	kept := *s
	kept.reply.Raw, kept.reply.Text = nil, string([]byte(s.reply.Text[:min(len(s.reply.Text), 4<<10)]))
	kept.observation = observation{events: slices.Clone(s.events[:min(len(s.events), 64)])}
	kept.aside.Requests = slices.Clone(s.aside.Requests[:min(len(s.aside.Requests), 1)])
	for i, e := range kept.events {
		kept.events[i].Data = slices.Clone(e.Data[:min(len(e.Data), 2<<10)])
	}
	return &kept
}

// linkByID finds the tools that s takes values from.
func linkByID(s *subject, all []*subject) {
	for _, src := range s.base().Sources() {
		i := slices.IndexFunc(all, func(other *subject) bool { return other.name == src.Learned.Tool })
		if i < 0 || all[i].role == reads || all[i].valid.requested() {
			continue
		}
		s.sources = append(s.sources, source{src, all[i]})
		if s.role != destroys && len(all[i].followers) < maxFollowers {
			all[i].followers = append(all[i].followers, follower{subject: s, source: &src})
		}
	}
}

// linkByName finds the tools that may act on what s stores.
func linkByName(s *subject, all []*subject) {
	if s.role > creates || !s.works.Load() || s.valid.requested() {
		return
	}
	// Those that do the most come first.
	others := slices.SortedStableFunc(slices.Values(all), func(a, b *subject) int { return cmp.Compare(b.valid.activity(), a.valid.activity()) })
	for _, other := range others {
		known := slices.ContainsFunc(s.followers, func(f follower) bool { return f.subject == other })
		if other == s || other.role != reads || !other.works.Load() || known || len(s.followers) >= maxFollowers {
			continue
		}
		if shared, ok := sharedName(s, other); ok {
			s.followers = append(s.followers, follower{subject: other, shared: shared})
		}
	}
}

func (s *step) activity() int {
	if s == nil {
		return 0
	}
	return len(s.events)
}

// sharedName reports whether reader may act on what writer stored: it names a
// thing as writer does, or it names nothing and still does something.
func sharedName(writer, reader *subject) (string, bool) {
	required := slices.DeleteFunc(reader.base().Slots(), func(slot argument.Slot) bool { return !slot.Required })
	if len(required) == 0 {
		return "", reader.valid.acted() || reader.valid.requested()
	}
	written := writer.base().Slots()
	for _, theirs := range required {
		for _, ours := range written {
			if ours.Path == theirs.Path && ours.Kind == argument.Text && writer.base().Value(ours) == reader.base().Value(theirs) {
				return ours.Path, true
			}
		}
	}
	return "", false
}

// setups returns the calls that put a new server into the state that the others need.
func (w *worker) setups() []*subject {
	var found []*subject
	for _, s := range w.subjects {
		if s.role == setsUp && s.works.Load() && len(found) < maxSetups {
			found = append(found, s)
		}
	}
	return found
}

// soak goes on with valid calls until the server has had minCalls of them.
func (w *worker) soak(ctx context.Context) error {
	quick := slices.DeleteFunc(slices.Clone(w.subjects), func(s *subject) bool {
		return s.valid == nil || s.valid.fate != lived || s.slowest > w.waits.settle/10
	})
	limited, cancel := context.WithTimeout(ctx, w.waits.valid)
	defer cancel()
	for i := 0; len(quick) > 0 && limited.Err() == nil && (w.server == nil || w.server.total < minCalls); i++ {
		s := quick[i%len(quick)]
		st, err := w.call(ctx, s, s.base(), origin{valid: true}, w.waits.valid)
		if err != nil || st.fatal() {
			return err
		}
	}
	return nil
}
