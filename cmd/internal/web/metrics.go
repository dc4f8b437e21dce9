package web

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"proofcell/internal/catalogue"
	"proofcell/internal/report"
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

// traffic counts requests by their route's pattern, so no label comes from a visitor or a server.
type traffic struct {
	requests *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newTraffic() traffic {
	return traffic{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "proofcell_http_requests_total",
			Help: "Requests answered, by route and status.",
		}, []string{"route", "code"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "proofcell_http_request_duration_seconds",
			Help:    "The time until an answer was ready, by route.",
			Buckets: []float64{0.005, 0.025, 0.1, 0.5, 2.5, 10},
		}, []string{"route"}),
	}
}

func (t traffic) count(pattern string, status int, took time.Duration) {
	route := plainPath(pattern)
	t.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	t.duration.WithLabelValues(route).Observe(took.Seconds())
}

// plainPath writes a route's pattern as OpenAPI does.
func plainPath(pattern string) string {
	return strings.NewReplacer("...", "", "{$}", "").Replace(pattern)
}

// gauge returns a metric with one label, and a sample for each of the label's values.
func gauge[V ~string](name, help, label string, samples map[V]int64) prometheus.Collector {
	g := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{label})
	for value, n := range samples {
		g.WithLabelValues(string(value)).Set(float64(n))
	}
	return g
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
	verdicts := map[report.Verdict]int64{}
	for _, verdict := range catalogue.Filters() {
		verdicts[verdict] = servers[verdict]
	}
	// The gauges are of this moment, so each request has a registry of its own.
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		gauge("proofcell_build_info", "The version of proofcell.", "version", map[string]int64{version.String(): 1}),
		gauge("proofcell_jobs", "Jobs in the database, by state.", "state", jobs),
		gauge("proofcell_servers",
			"Listed servers, by their current verdict. A pass that has expired or is revoked counts as lapsed.",
			"verdict", verdicts),
		s.traffic.requests,
		s.traffic.duration,
	)
	families, err := registry.Gather()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return nil, err
		}
	}
	return content("text/plain; version=0.0.4; charset=utf-8", text.Bytes()), nil
}
