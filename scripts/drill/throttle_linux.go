package main

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"proofcell/internal/report"
	"proofcell/internal/testing/registrytest"
)

// A throttle answers 429 to more than a few requests a second. It also refuses
// every eleventh request outright, with a wait that is too long to sit out.
type throttle struct {
	mu                sync.Mutex
	second            int64
	inSecond          int
	requests, refused int
}

func (t *throttle) fault(w http.ResponseWriter, _ *http.Request, _ []byte) bool {
	const perSecond = 2
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now().Unix(); now != t.second {
		t.second, t.inSecond = now, 0
	}
	t.requests++
	switch t.inSecond++; {
	case t.requests%11 == 0:
		w.Header().Set("Retry-After", "3600")
	case t.inSecond > perSecond:
		w.Header().Set("Retry-After", "1")
	default:
		return false
	}
	t.refused++
	w.WriteHeader(http.StatusTooManyRequests)
	return true
}

// runThrottled runs a batch, on SQLite, of packages that share a dependency, so that the build cells are throttled too.
func (d *drill) runThrottled() error {
	registry, limit := registrytest.Start(), new(throttle)
	defer registry.Close()
	registry.Fail(limit.fault)
	var list strings.Builder
	err := registry.Publish(registrytest.Package{Name: "shared", Version: "1.0.0"})
	for i := range d.throttled {
		err = errors.Join(err, registry.Publish(registrytest.Server(serverName(i), map[string]string{"shared": "^1"})))
		fmt.Fprintln(&list, "npm:"+serverName(i))
	}
	dir := d.path("out-throttled")
	batch := &process{
		drill: d, name: "throttled", env: []string{registry.Env()},
		args: []string{"batch", d.path("packages.txt"), "--out", dir, "--backend", "seccomp", "--jobs", "4", "--attempts", "12"},
	}
	if err := errors.Join(err, os.WriteFile(d.path("packages.txt"), []byte(list.String()), 0o644)); err != nil {
		return err
	}
	began := time.Now()
	if err := batch.start(); err != nil {
		return err
	}
	if err := batch.wait(0); err != nil {
		return err
	}
	rows, err := readSummary(dir, d.throttled)
	for i, row := range rows {
		err = errors.Join(err, checkReport(dir, row, serverName(i), report.Pass))
	}
	retries := batch.logged("will be tried again")
	if err == nil && retries == 0 {
		err = errors.New("the throttle cost no job an attempt: give a larger -throttled")
	}
	if err != nil {
		return err
	}
	limit.mu.Lock()
	defer limit.mu.Unlock()
	log.Printf("%d packages all pass in %s, though the registry answered %d of %d requests with 429, which cost %d attempts",
		d.throttled, time.Since(began).Round(time.Second), limit.refused, limit.requests, retries)
	return nil
}
