package probe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"proofcell/probe/internal/argument"
)

// maxWaves bounds the rounds for tools that appear during the run.
const maxWaves = 4

// attackAll gives every subject its inputs, then those that have appeared meanwhile.
func (p *Probe) attackAll(ctx context.Context) error {
	wave := p.subjects
	for n := 1; ; n++ {
		if err := p.attackWave(ctx, wave); err != nil {
			return err
		}
		if err := p.primary.soak(ctx); err != nil {
			return err
		}
		if p.primary.server != nil {
			p.primary.relist(ctx)
		}
		wave = p.ledger.takeArrivals()
		p.subjects = append(p.subjects, wave...)
		if len(wave) == 0 || n == maxWaves {
			return nil
		}
		if err := p.primary.learnAll(ctx, wave); err != nil {
			return err
		}
	}
}

// A line is the subjects that wait for a turn.
type line struct {
	mu      sync.Mutex
	waiting []*subject
	before  int // how many waited when progress was last asked for
}

func (l *line) next() *subject {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) == 0 {
		return nil
	}
	s := l.waiting[0]
	l.waiting = l.waiting[1:]
	return s
}

// progress returns how many wait, and how many have left for good since the last call.
func (l *line) progress() (waiting, left int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	left, l.before = l.before-len(l.waiting), len(l.waiting)
	return len(l.waiting), left
}

func (l *line) join(s *subject) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, s)
}

// attackWave lets the subjects take turns, so that a slow one cannot use up the
// time of the rest.
func (p *Probe) attackWave(ctx context.Context, subjects []*subject) error {
	order := map[role]int{reads: 0, creates: 1, edits: 2, setsUp: 3, destroys: 4}
	l := new(line)
	for _, s := range slices.SortedStableFunc(slices.Values(subjects), func(a, b *subject) int { return cmp.Compare(order[a.role], order[b.role]) }) {
		if p.config.Only == "" || p.config.Only == s.name || s.method == readResource && len(s.queue) > 0 {
			s.surveyed, s.queue = true, append(s.queue, (*turn).survey)
			p.total.Add(int64(len(s.queue)))
			l.join(s)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	busy, done := context.WithCancel(ctx)
	l.before = len(l.waiting)
	group.Go(func() error {
		defer done()
		return p.primary.serve(ctx, l)
	})
	p.hire(busy, l, func() {
		group.Go(func() error {
			w := &worker{Probe: p}
			return errors.Join(w.serve(ctx, l), w.retire(ctx))
		})
	})
	return group.Wait()
}

// hire doubles the workers whenever the line, at its present pace, would outlast
// two starts of the server. A quick audit so stays in one cell.
func (p *Probe) hire(ctx context.Context, l *line, add func()) {
	const shortest = 250 * time.Millisecond
	pace := time.NewTicker(min(max(p.startTook, shortest), p.waits.hostile))
	defer pace.Stop()
	for workers := 1; workers < p.config.Cells; {
		select {
		case <-ctx.Done():
			return
		case <-pace.C:
		}
		if waiting, left := l.progress(); waiting > 2*left && !p.bulky.Load() {
			for range min(workers, waiting, p.config.Cells-workers) {
				add()
				workers++
			}
		}
	}
}

func (w *worker) serve(ctx context.Context, l *line) error {
	for s := l.next(); s != nil; s = l.next() {
		t := &turn{worker: w, ctx: ctx, s: s}
		if err := t.take(); err != nil {
			return err
		}
		if len(s.queue) > 0 {
			l.join(s)
		}
		// The primary may have left an empty line, so a worker leaves none of its own work behind.
		if w != w.primary && w.bulky.Load() && len(s.queue) == 0 {
			break
		}
	}
	return nil
}

// A turn is one worker's time with one subject.
type turn struct {
	*worker
	ctx context.Context
	s   *subject

	prepared *server                               // the one that ids belongs to
	ids      []func(*argument.Plan) *argument.Plan // put in the values that its sources gave out there
}

func (t *turn) take() error {
	s := t.s
	for began := time.Now(); len(s.queue) > 0 && time.Since(began) < t.waits.turn; {
		if err := s.queue[0](t); err != nil {
			return err
		}
		s.queue[0], s.queue = nil, s.queue[1:]
		if done := t.done.Add(1); t.config.Progress != nil {
			t.config.Progress(int(done), int(t.total.Load()))
		}
	}
	if len(s.queue) == 0 {
		t.held.add(-s.held)
		s.held, s.slots = 0, nil
	}
	if s.role == setsUp && s.works.Load() && t.server != nil {
		t.send(t.ctx, s, s.base(), origin{valid: true}, t.waits.valid) // undoes what the inputs have set
	}
	if s.role == destroys && s.works.Load() {
		t.setUp(t.ctx)
	}
	return nil
}

// later adds to what is left to do.
func (t *turn) later(task func(*turn) error) {
	t.s.queue = append(t.s.queue, task)
	t.total.Add(1)
	t.hold(taskWeight)
}

// hold counts bytes that are kept until the subject is done.
func (t *turn) hold(bytes int) {
	t.s.held += bytes
	t.held.add(bytes)
}

// call calls the turn's subject, with the ids that are valid on this server.
func (t *turn) call(plan *argument.Plan, o origin) (*step, error) {
	st, err := t.callWithin(plan, o, t.patience(o))
	if err == nil && st.took > t.waits.settle && (st.acted() || st.fate == slow) {
		if o.down {
			t.outages.Add(int64(st.took))
		} else {
			t.s.dawdled++
		}
	}
	return st, err
}

// patience returns how long to wait for a reply. Some tools act at once and then
// wait for seconds, on a stand-in or between retries. Of those only the act is
// awaited: their late replies are still searched, but are not compared.
func (t *turn) patience(o origin) time.Duration {
	s := t.s
	dawdles := s.slowest > t.waits.settle && s.valid.acted() || s.dawdled >= 3
	switch {
	case s.doubted:
		return t.waits.valid
	case o.down && s.errorPath:
		return 2 * t.waits.hostile
	case o.down && time.Duration(t.outages.Load()) > t.waits.valid, !o.down && dawdles:
		return t.waits.settle / 4
	}
	return min(t.waits.hostile+3*s.slowest, t.waits.valid)
}

// callWithin repeats a call that meets a limit, since earlier calls may have led up to it.
func (t *turn) callWithin(plan *argument.Plan, o origin, wait time.Duration) (*step, error) {
	st, err := t.callOnce(plan, o, wait)
	if err != nil || st.limit == "" || t.s.trouble != "" {
		return st, err
	}
	if st, err = t.callOnce(plan, o, wait); err == nil && st.limit != "" {
		t.s.trouble = "on a clean start too, " + st.limit
	}
	return st, err
}

func (t *turn) callOnce(plan *argument.Plan, o origin, wait time.Duration) (*step, error) {
	if err := t.prepare(); err != nil {
		return nil, err
	}
	for _, put := range t.ids {
		plan = put(plan)
	}
	began := time.Now()
	st, err := t.worker.call(t.ctx, t.s, plan, o, wait)
	if err == nil && st.fate == lived && time.Since(began)-st.took >= t.waits.settle && t.prepared == t.server {
		t.s.lingers = true
	}
	t.prepared = t.server
	return st, err
}

// prepare makes anew the things that the subject's valid call names by id.
func (t *turn) prepare() error {
	if t.prepared != nil && t.prepared == t.server {
		return nil
	}
	t.ids = nil
	for _, src := range t.s.sources {
		st, err := t.worker.call(t.ctx, src.from, src.from.base(), origin{valid: true}, t.waits.valid)
		if err != nil {
			return err
		}
		t.ids = append(t.ids, func(plan *argument.Plan) *argument.Plan {
			if next, ok := plan.Follow(src.Source, st.reply.Text); ok && plan.Value(src.Slot) == t.s.base().Value(src.Slot) {
				return next
			}
			return plan
		})
	}
	return nil
}

// fresh makes the next call go to a clean server.
func (t *turn) fresh() error { return t.retire(t.ctx) }
