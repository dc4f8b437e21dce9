package web

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"proofcell/internal/catalogue"
	"proofcell/internal/version"
)

const healthPath = "/healthz"

func (s *Site) health(r *request) (*reply, error) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if s.db.Ping(ctx) != nil {
		answer := content(textType, []byte("the database does not answer\n"))
		answer.status = http.StatusServiceUnavailable
		return answer, nil
	}
	return content(textType, []byte("ok\n")), nil
}

// bounds are those of the histogram's buckets, in seconds.
var bounds = [...]float64{0.005, 0.025, 0.1, 0.5, 2.5, 10}

// traffic counts requests by their route's pattern, so no label comes from a visitor or a server.
type traffic struct {
	mu     sync.Mutex
	routes map[string]*routeTraffic
}

type routeTraffic struct {
	statuses map[int]int64
	within   [len(bounds)]int64
	count    int64
	seconds  float64
}

func (t *traffic) count(path string, status int, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.routes == nil {
		t.routes = map[string]*routeTraffic{}
	}
	if t.routes[path] == nil {
		t.routes[path] = &routeTraffic{statuses: map[int]int64{}}
	}
	r := t.routes[path]
	r.statuses[status]++
	r.count, r.seconds = r.count+1, r.seconds+took.Seconds()
	for i, bound := range bounds {
		if took.Seconds() <= bound {
			r.within[i]++
		}
	}
}

// plainPath writes a route's pattern as OpenAPI does.
func plainPath(pattern string) string {
	return strings.NewReplacer("...", "", "{$}", "").Replace(pattern)
}

// An exposition is Prometheus's text format.
type exposition struct {
	bytes.Buffer
	name string
}

func (e *exposition) family(name, kind, help string) {
	e.name = "proofcell_" + name
	fmt.Fprintf(&e.Buffer, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
}

// sample writes the family's name, and then a line's rest.
func (e *exposition) sample(format string, args ...any) {
	fmt.Fprintln(&e.Buffer, e.name+fmt.Sprintf(format, args...))
}

func (t *traffic) write(e *exposition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	paths := slices.Sorted(maps.Keys(t.routes))
	e.family("http_requests_total", "counter", "Requests answered, by route and status.")
	for _, path := range paths {
		statuses := t.routes[path].statuses
		for _, status := range slices.Sorted(maps.Keys(statuses)) {
			e.sample(`{route=%q,code="%d"} %d`, plainPath(path), status, statuses[status])
		}
	}
	e.family("http_request_duration_seconds", "histogram", "The time until an answer was ready, by route.")
	for _, path := range paths {
		r, label := t.routes[path], plainPath(path)
		for i, bound := range bounds {
			e.sample(`_bucket{route=%q,le="%g"} %d`, label, bound, r.within[i])
		}
		e.sample(`_bucket{route=%q,le="+Inf"} %d`, label, r.count)
		e.sample(`_sum{route=%q} %g`, label, r.seconds)
		e.sample(`_count{route=%q} %d`, label, r.count)
	}
}

func (s *Site) metrics(r *request) (*reply, error) {
	jobs, err := s.db.Counts(r.Context())
	if err != nil {
		return nil, err
	}
	servers, err := s.db.Totals(r.Context())
	if err != nil {
		return nil, err
	}
	var e exposition
	e.family("build_info", "gauge", "The version of proofcell.")
	e.sample("{version=%q} 1", version.String())
	e.family("jobs", "gauge", "Jobs in the database, by state.")
	for _, state := range slices.Sorted(maps.Keys(jobs)) {
		e.sample("{state=%q} %d", state, jobs[state])
	}
	e.family("servers", "gauge", "Listed servers, by their current verdict. A pass that has expired or is revoked counts as lapsed.")
	for _, verdict := range catalogue.Filters() {
		e.sample("{verdict=%q} %d", verdict, servers[verdict])
	}
	s.traffic.write(&e)
	return content("text/plain; version=0.0.4; charset=utf-8", e.Bytes()), nil
}
