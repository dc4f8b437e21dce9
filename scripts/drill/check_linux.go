package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"proofcell/internal/attest"
	"proofcell/internal/cache"
	"proofcell/internal/report"
)

// checkQueue reads the tables itself, so that it does not rest on the code that it checks.
func (t *testbed) checkQueue() error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, t.url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	var errs []error
	count := func(sql string) (n int) {
		errs = append(errs, conn.QueryRow(ctx, sql).Scan(&n))
		return n
	}
	for sql, want := range map[string]int{
		"SELECT count(*) FROM job":                  t.servers,
		"SELECT count(*) FROM result":               t.servers,
		"SELECT count(DISTINCT digest) FROM result": t.servers,
		"SELECT count(*) FROM server":               t.servers,
		"SELECT count(*) FROM job j JOIN result r ON r.id = j.result_id AND r.job_id = j.id WHERE j.state = 'done' AND r.ref = j.spec::json ->> 'target'": t.servers,
		"SELECT count(*) FROM river_job WHERE state <> 'completed'":                                                                                       0,
	} {
		if got := count(sql); got != want {
			errs = append(errs, fmt.Errorf("%s gives %d, and not %d", sql, got, want))
		}
	}
	again, most := count("SELECT count(*) FROM job WHERE attempts > 1"), count("SELECT max(attempts) FROM job")
	if err := errors.Join(errs...); err != nil {
		return err
	}
	log.Printf("each of %d jobs has exactly one result, with a digest of its own; %d took more than one attempt, and none more than %d", t.servers, again, most)
	return nil
}

// readSummary returns a function for each row, which gives its cell in a column.
func readSummary(dir string, want int) ([]func(column string) string, error) {
	file, err := os.Open(filepath.Join(dir, "summary.csv"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	table, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, err
	}
	reports, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if len(table) != want+1 || len(reports) != want {
		return nil, fmt.Errorf("%s has %d rows and %d reports for %d servers", dir, len(table)-1, len(reports), want)
	}
	var rows []func(string) string
	for _, row := range table[1:] {
		rows = append(rows, func(column string) string { return row[slices.Index(table[0], column)] })
	}
	return rows, err
}

// checkReport checks that a row's report is about the server that names itself so, and has the verdict that it should.
func checkReport(dir string, row func(string) string, name string, want report.Verdict) error {
	reports, err := report.Read(filepath.Join(dir, row("report")))
	if err != nil {
		return fmt.Errorf("%s is %s (%s): %w", name, row("status"), row("reason"), err)
	}
	if r := reports[0]; r.Server.Name != name || r.Verdict != want || row("verdict") != string(want) {
		return fmt.Errorf("%s should %s, and its report is on %s: %s", name, want, r.Server.Name, r.Reason)
	}
	return nil
}

func (t *testbed) checkReports() error {
	dir := t.path("out")
	rows, err := readSummary(dir, t.servers)
	if err != nil {
		return err
	}
	var errs []error
	for i, row := range rows {
		errs = append(errs, checkReport(dir, row, serverName(i), verdictOf(i)), t.checkCertificate(dir, row, verdictOf(i)))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	log.Print("each report has the right server, the right verdict and a certificate that binds it")
	return nil
}

func (t *testbed) checkCertificate(dir string, row func(string) string, verdict report.Verdict) error {
	text, reportErr := os.ReadFile(filepath.Join(dir, row("report")))
	envelope, err := os.ReadFile(filepath.Join(dir, row("certificate")))
	if err = errors.Join(reportErr, err); err != nil {
		return err
	}
	c, err := attest.Parse(envelope)
	if err == nil {
		_, err = c.Verify(attest.Requirements{Keys: []*attest.PublicKey{t.key.Public()}, Verdicts: []report.Verdict{verdict}, Report: text}, time.Now())
	}
	return err
}

// checkCaches checks that each is within its cap, and that the cap was too small to hold every server.
func (t *testbed) checkCaches() error {
	kept, audits := 0, ""
	for _, w := range t.workers {
		store, err := cache.At(w.home())
		if err != nil {
			return err
		}
		items, err := store.List()
		var size int64
		for _, item := range items {
			if size += item.Size; item.Kind == "app" {
				kept++
			}
		}
		if err != nil || size > t.cacheMiB<<20 {
			return errors.Join(err, fmt.Errorf("%s's cache holds %d MiB", w.name, size>>20))
		}
		audits += " " + strconv.Itoa(w.logged("(audited)"))
	}
	if kept >= t.servers {
		return errors.New("the caches held every server: give a smaller -cache or a larger -n")
	}
	log.Printf("the workers' audits:%s; their caches are within the cap, and still hold %d of the servers", audits, kept)
	return nil
}
