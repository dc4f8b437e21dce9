// Package worker audits the jobs of a catalogue's queue on this host.
//
// [Submit] checks a job and queues it for the workers that can run it. [Run] is a worker that takes any such job,
// and a [Batch] brings a worker of its own.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/cache"
	"proofcell/internal/catalogue"
	"proofcell/internal/inert"
	"proofcell/internal/policy"
	"proofcell/internal/secret"
	"proofcell/sandbox"
)

// DefaultDrain is the default of [Config.Drain], but for a batch.
const DefaultDrain = 10 * time.Minute

// A Config is one host's part in a fleet. All that selects a file, program, variable
// or address of the host is set here, and never by a job. Only Host is needed.
type Config struct {
	Host sandbox.Host
	// Jobs is how many audits run at once. Zero fits it to the cores, memory and disk.
	Jobs int
	// Backends are those that it may use, in order. With none named, it may use all.
	Backends []string
	Sources  Sources
	// Env has the values, by name, for the jobs that name them in [catalogue.Spec.Variables].
	Env map[string]secret.Value
	// With, Base and AllowHosts are as in an audit's request. They and Policy, which may be nil, hold for every job.
	With, AllowHosts []string
	Base             string
	Policy           *policy.Policy

	// These are as in [catalogue.Consumer].
	Lease, Drain time.Duration
	Log, Warn    func(string)
}

// Run audits queued jobs until ctx ends, and returns once it has drained.
// It fails at once if none of the back ends works.
func Run(ctx context.Context, db *catalogue.DB, c Config) error {
	a, err := newAuditor(ctx, db, c, wire.Limits{})
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // it only labels the tickets
	consumer := c.consumer(inert.Clip(host, 60) + "-" + rand.Text())
	consumer.Kinds = sharedKinds(a.working)
	consumer.Jobs = a.Jobs
	consumer.Drain = cmp.Or(c.Drain, DefaultDrain)
	consumer.Run = a.run
	if c.Log != nil {
		c.Log(fmt.Sprintf("working on up to %d jobs at once, with %s", a.Jobs, strings.Join(a.working, ", ")))
	}
	return db.Consume(ctx, consumer)
}

// consumer returns one that takes no job yet.
func (c Config) consumer(id string) catalogue.Consumer {
	return catalogue.Consumer{ID: id, Lease: c.Lease, Drain: c.Drain, Log: c.Log, Warn: c.Warn}
}

// auditSettings hashes the worker's settings that bear on what an audit finds.
func (c Config) auditSettings() string {
	var digest string
	if c.Policy != nil {
		digest = c.Policy.Digest()
	}
	return cache.Key(cache.Key(c.With...), cache.Key(c.AllowHosts...), c.Base, digest)
}
