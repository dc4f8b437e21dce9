package catalogue

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"proofcell/internal/attest"
	"proofcell/internal/report"
)

func TestPassesLapseAndComeBack(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		ctx := t.Context()
		const servers = reviewsAtOnce + 1
		ends := map[string]time.Time{}
		for i := range servers {
			name := fmt.Sprint("npm:a-", i)
			ends[name] = time.Now().Add(time.Hour)
			must(db.Add(ctx, sampleReport(name, pass), nil))(t)
		}
		must(db.Add(ctx, sampleReport("npm:a-failed", fail), nil))(t)
		reviews := 0
		reviewer := func(_ context.Context, r *Result) (time.Time, error) {
			reviews++
			return ends[r.Server], nil
		}
		expect := func(wantReviews int, lapsed ...string) {
			t.Helper()
			totals := must(db.Totals(ctx))(t)
			found := walk(t, db, Query{Verdict: Lapsed, Search: "a"})
			if reviews != wantReviews || !slices.Equal(found, lapsed) ||
				int(totals[Lapsed]) != len(lapsed) || int(totals[pass]) != servers-len(lapsed) || totals[report.Fail] != 1 {
				t.Errorf("after %d reviews %q have lapsed, and the totals are %v; want %d and %q", reviews, found, totals, wantReviews, lapsed)
			}
			reviews = 0
		}

		ends["npm:a-0"] = time.Time{}
		check(t, db.ReviewDue(ctx, reviewer))
		expect(servers, "npm:a-0")
		check(t, db.ReviewDue(ctx, reviewer))
		expect(0, "npm:a-0")

		ends["npm:a-0"] = time.Now().Add(time.Hour)
		renewed := &Certificate{Issued: attest.Issued{ID: "PCC-1", Certificate: []byte("{}")}, ResultID: 1}
		check(t, db.StoreCertificate(ctx, renewed))
		check(t, db.ReviewDue(ctx, reviewer))
		expect(1)

		ends["npm:a-200"] = time.Time{}
		ends["npm:a-1"] = time.Now().Add(time.Second)
		check(t, db.ReviewAll(ctx, reviewer))
		time.Sleep(time.Until(ends["npm:a-1"]))
		check(t, db.ReviewDue(ctx, reviewer))
		reviews = 0 // under load, its end came before ReviewAll did
		expect(0, "npm:a-1", "npm:a-200")
	})
}
