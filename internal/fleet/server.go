package fleet

import (
	"context"
	"math"

	"proofcell/internal/report"
)

var verdicts = report.Verdicts()

// Current returns the result that a server's latest job ended with, or [ErrNotFound]. The server may be delisted.
func (db *DB) Current(ctx context.Context, server string) (*Result, error) {
	return first(db.results(ctx, "WHERE r.id = (SELECT result_id FROM server WHERE name = $1)", server))
}

// History returns up to limit of a server's results, the newest first. Unless before is 0, they are older than the one with that id.
func (db *DB) History(ctx context.Context, server string, before int64, limit int) ([]Result, error) {
	if before == 0 {
		before = math.MaxInt64
	}
	return db.results(ctx, "WHERE r.server = $1 AND r.id < $2 ORDER BY r.id DESC LIMIT $3", server, before, pageSize(limit))
}

// Totals returns how many listed servers have each verdict.
func (db *DB) Totals(ctx context.Context) (map[report.Verdict]int64, error) {
	var pass, fail, inconclusive int64
	err := one(ctx, db.engine, "SELECT pass, fail, inconclusive FROM totals", nil, &pass, &fail, &inconclusive)
	return map[report.Verdict]int64{report.Pass: pass, report.Fail: fail, report.Inconclusive: inconclusive}, err
}

// SetDelisted takes a server out of the catalogue, or puts it back. Later results leave the switch as it is.
func (db *DB) SetDelisted(ctx context.Context, server string, delisted bool) error {
	if !storable(server) {
		return ErrNotFound
	}
	return db.engine.transact(ctx, func(tx transaction) error {
		old := listing{name: server}
		err := one(ctx, tx, db.engine.words().Replace("SELECT id, verdict, delisted FROM server WHERE name = $1 {for update}"),
			[]any{server}, &old.id, &old.verdict, &old.delisted)
		if err != nil {
			return err
		}
		return old.change(ctx, tx, old.verdict, delisted)
	})
}

// Delisted returns the current results of up to limit delisted servers, in order of name, from after a name on.
func (db *DB) Delisted(ctx context.Context, after string, limit int) ([]Result, error) {
	if !storable(after) {
		return nil, nil
	}
	return all(ctx, db.engine, scanResult,
		selectResult+"WHERE r.id IN (SELECT result_id FROM server WHERE delisted AND name > $1 ORDER BY name LIMIT $2) ORDER BY r.server", after, pageSize(limit))
}

// makeCurrent makes a result the one that the catalogue shows for its server.
func makeCurrent(ctx context.Context, tx transaction, server string, resultID int64, verdict report.Verdict) error {
	old := listing{name: server}
	err := one(ctx, tx, `INSERT INTO server (name, result_id, verdict, delisted) VALUES ($1, $2, '', FALSE)
		ON CONFLICT (name) DO UPDATE SET result_id = excluded.result_id RETURNING id, verdict, delisted`,
		[]any{server, resultID}, &old.id, &old.verdict, &old.delisted)
	if err != nil {
		return err
	}
	return old.change(ctx, tx, verdict, old.delisted)
}

// A listing is a server's row, which the transaction has locked. A new one has no verdict.
type listing struct {
	id       int64
	name     string
	verdict  report.Verdict
	delisted bool
}

// change keeps the search index and the totals in step with the row.
func (l listing) change(ctx context.Context, tx transaction, verdict report.Verdict, delisted bool) error {
	if verdict == l.verdict && delisted == l.delisted {
		return nil
	}
	if _, err := tx.exec(ctx, "UPDATE server SET verdict = $1, delisted = $2 WHERE id = $3", string(verdict), delisted, l.id); err != nil {
		return err
	}
	delta := map[report.Verdict]int{}
	if l.verdict != "" && !l.delisted {
		delta[l.verdict]--
		if err := unindex(ctx, tx, l.id, l.name, l.verdict); err != nil {
			return err
		}
	}
	if !delisted {
		delta[verdict]++
		if err := index(ctx, tx, l.id, l.name, verdict); err != nil {
			return err
		}
	}
	_, err := tx.exec(ctx, "UPDATE totals SET pass = pass + $1, fail = fail + $2, inconclusive = inconclusive + $3",
		delta[report.Pass], delta[report.Fail], delta[report.Inconclusive])
	return err
}
