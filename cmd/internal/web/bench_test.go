package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"proofcell/internal/catalogue"
)

// BenchmarkCatalogue fetches pages over HTTP from a site with 10,000 reports and from one with
// 100,000, in turns, and fails if the ratio of the median times is over 2. Storing them takes minutes.
func BenchmarkCatalogue(b *testing.B) {
	topics := strings.Fields("files github slack postgres weather search notion browser memory stripe linear")
	var sites [2]*fixture
	var deep [2]string
	for i, size := range []int{10_000, 100_000} {
		sites[i] = start(b, func(c *Config) { c.Key = nil })
		for n := range size {
			must(sites[i].db.Add(b.Context(), sample(fmt.Sprintf("npm:@%x/%s-mcp", uint32(n)*2654435761, topics[n%len(topics)]), verdicts[n%3]), nil))(b)
		}
		for range size * 9 / 10 / catalogue.MaxPage {
			deep[i] = must(sites[i].db.Catalogue(b.Context(), catalogue.Query{After: deep[i], Limit: catalogue.MaxPage}))(b).Next
		}
	}
	for _, page := range []struct {
		name    string
		queries [2]string
	}{{"first", [2]string{}}, {"deep", [2]string{"after=" + deep[0], "after=" + deep[1]}}, {"search", [2]string{"q=postgres", "q=postgres"}}} {
		b.Run(page.name, func(b *testing.B) {
			var times [2][]time.Duration
			for b.Loop() {
				for i, site := range sites {
					began := time.Now()
					got := site.send("GET /?"+page.queries[i], "", "")
					if times[i] = append(times[i], time.Since(began)); strings.Count(got.body, "<li>") != catalogue.DefaultPage {
						b.Fatalf("the page is not full: %s", got.body)
					}
				}
			}
			median := func(list []time.Duration) float64 {
				return slices.Sorted(slices.Values(list))[len(list)/2].Seconds() * 1000
			}
			small, large := median(times[0]), median(times[1])
			b.ReportMetric(small, "ms-at-10k")
			b.ReportMetric(large, "ms-at-100k")
			if b.ReportMetric(large/small, "ratio"); large > 2*small {
				b.Errorf("a page costs %.2f ms with 10,000 reports, and %.2f ms with 100,000", small, large)
			}
		})
	}
}
