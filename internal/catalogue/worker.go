package catalogue

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/inert"
	"proofcell/internal/policy"
	"proofcell/internal/secret"
	"proofcell/sandbox"
)

// The defaults of a [Worker].
const (
	DefaultLease = 30 * time.Second
	DefaultDrain = 10 * time.Minute
)

// A Worker is one host's part in a fleet. All that selects a file, program, variable
// or address of the host is set here, and never by a job. Only Host is needed.
type Worker struct {
	Host sandbox.Host
	// Jobs is how many audits run at once. Zero fits it to the cores, memory and disk.
	Jobs int
	// Backends are those that it may use, in order.
	Backends []string
	Sources  Sources
	// Env has the values, by name, for the jobs that name them in [Spec.Variables].
	Env map[string]secret.Value
	// With, Base and AllowHosts are as in [audit.Request]. They and Policy, which may be nil, hold for every job.
	With, AllowHosts []string
	Base             string
	Policy           *policy.Policy
	// Lease is how long a worker may be silent before this one takes over its jobs. All of a fleet need the same.
	Lease time.Duration
	// Drain is how long audits may go on once the worker is told to stop. The rest go back to the queue.
	Drain time.Duration
	// Log, if not nil, is given an inert line for each job that ends. Warn is given one for each
	// mishap, and is Log by default. Both must be safe for concurrent use.
	Log, Warn func(string)
}

// Work audits queued jobs until ctx ends, and returns once it has drained. It fails at once if none of the back ends works.
func (db *DB) Work(ctx context.Context, w Worker) error {
	a, err := db.newAuditor(ctx, w, wire.Limits{})
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // it only labels the tickets
	c := a.consumer(inert.Clip(host, 60)+"-"+rand.Text(), sharedKinds(a.working))
	if w.Log != nil {
		w.Log(fmt.Sprintf("working on up to %d jobs at once, with %s", a.Jobs, strings.Join(a.working, ", ")))
	}
	return c.consume(ctx)
}

// keeper returns a consumer that can only keep leases.
func (w *Worker) keeper(db *DB) *consumer {
	c := &consumer{db: db, log: w.Log, warn: w.Warn, lease: cmp.Or(w.Lease, DefaultLease), backoff: time.Second}
	if c.warn == nil {
		c.warn = c.log
	}
	c.warn = withoutRepeats(c.warn)
	return c
}

// shaping hashes the worker's settings that bear on what an audit finds.
func (w *Worker) shaping() string {
	var digest string
	if w.Policy != nil {
		digest = w.Policy.Digest()
	}
	return hash(hash(w.With...), hash(w.AllowHosts...), w.Base, digest)
}
