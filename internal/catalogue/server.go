package catalogue

import (
	"cmp"
	"context"
	"math"

	"proofcell/internal/ref"
	"proofcell/internal/report"
)

// Filters lists what a server can be listed under.
func Filters() []report.Verdict { return append(report.Verdicts(), Lapsed) }

// Current returns the result that stands for a server's newest release, or [ErrNotFound]. The server may be delisted.
func (db *DB) Current(ctx context.Context, server string) (*Result, error) {
	return first(db.results(ctx, "WHERE r.id = (SELECT result_id FROM server WHERE name = $1)", server))
}

// At is Current for the release that an address pins, if it pins one. A range, and a package's tag, name none.
func (db *DB) At(ctx context.Context, address ref.Ref) (*Result, error) {
	if !address.Pinned() && address.Extras == "" {
		return db.Current(ctx, address.Server)
	}
	entries, err := readEntries(ctx, db.engine, "server = $1", address.Server)
	if err != nil {
		return nil, err
	}
	chosen, ok := chooseAt(entries, address)
	if !ok {
		return nil, ErrNotFound
	}
	return db.Result(ctx, chosen.id)
}

// ByDigest returns the result that stands for an artifact, or [ErrNotFound]. The digest is "sha256:" and lower-case hex.
// Only the results of one server count, or, if that is "", those of every listed server.
func (db *DB) ByDigest(ctx context.Context, digest, server string) (*Result, error) {
	if digest == "" || !storable(digest+server) {
		return nil, ErrNotFound
	}
	entries, err := readEntries(ctx, db.engine,
		"digest = $1 AND (server = $2 OR $2 = '' AND NOT (SELECT delisted FROM server WHERE name = result.server))", digest, server)
	if err != nil || len(entries) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return db.Result(ctx, chooseAmong(entries).id)
}

// History returns up to limit of a server's results, the newest first. Unless before is 0, they are older than the one with that id.
func (db *DB) History(ctx context.Context, server string, before int64, limit int) ([]Result, error) {
	if before == 0 {
		before = math.MaxInt64
	}
	return db.results(ctx, "WHERE r.server = $1 AND r.id < $2 ORDER BY r.id DESC LIMIT $3", server, before, pageSize(limit))
}

// Totals returns how many listed servers there are under each of [Filters].
func (db *DB) Totals(ctx context.Context) (map[report.Verdict]int64, error) {
	var pass, fail, inconclusive, lapsed int64
	err := one(ctx, db.engine, "SELECT pass, fail, inconclusive, lapsed FROM totals", nil, &pass, &fail, &inconclusive, &lapsed)
	return map[report.Verdict]int64{report.Pass: pass, report.Fail: fail, report.Inconclusive: inconclusive, Lapsed: lapsed}, err
}

// SetDelisted takes a server out of the catalogue, or puts it back. Later results leave the switch as it is.
func (db *DB) SetDelisted(ctx context.Context, server string, delisted bool) error {
	if !storable(server) {
		return ErrNotFound
	}
	return db.engine.transact(ctx, func(tx transaction) error {
		old, err := lockServer(ctx, tx, server)
		if err != nil {
			return err
		}
		next := old
		next.delisted = delisted
		return old.change(ctx, tx, next)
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

// never is the time at which a server with no pass to review is due.
const never int64 = -1

// A listing is a server's row. A new one has no verdict.
type listing struct {
	id       int64
	name     string
	resultID int64
	verdict  report.Verdict // its result's, or Lapsed
	delisted bool
	due      int64 // when its pass is to be reviewed, in Unix milliseconds
}

const (
	listingColumns = "id, name, result_id, verdict, delisted, coalesce(due, -1)"
	selectListing  = "SELECT " + listingColumns + " FROM server "
)

func scanListing(row scanner) (l listing, err error) {
	err = row.Scan(&l.id, &l.name, &l.resultID, &l.verdict, &l.delisted, &l.due)
	return l, err
}

// lockServer returns a server's row, or [ErrNotFound]. Until the commit, no other transaction changes the server's results.
func lockServer(ctx context.Context, tx transaction, name string) (listing, error) {
	return oneListing(ctx, tx, "UPDATE server SET result_id = result_id WHERE name = $1", name)
}

// addServer is lockServer, but makes the row, with its first result, if there is none.
func addServer(ctx context.Context, tx transaction, name string, resultID int64) (listing, error) {
	return oneListing(ctx, tx, `INSERT INTO server (name, result_id, verdict, delisted) VALUES ($1, $2, '', FALSE)
		ON CONFLICT (name) DO UPDATE SET result_id = server.result_id`, name, resultID)
}

func oneListing(ctx context.Context, tx transaction, statement string, args ...any) (listing, error) {
	l, err := first(all(ctx, tx, scanListing, statement+" RETURNING "+listingColumns, args...))
	if err != nil {
		return listing{}, err
	}
	return *l, nil
}

// refresh chooses the current result of a server that the transaction has locked.
func (l listing) refresh(ctx context.Context, tx transaction) error {
	entries, err := readEntries(ctx, tx, "server = $1", l.name)
	if err != nil {
		return err
	}
	current := chooseCurrent(entries)
	if current.id == l.resultID && l.verdict != "" {
		return nil
	}
	next := l
	next.resultID = current.id
	next.verdict = current.verdict
	next.due = never
	if current.verdict == report.Pass {
		next.due = 0
	}
	return l.change(ctx, tx, next)
}

// change replaces a row that the transaction has locked, and keeps the search index and the totals in step with it.
func (l listing) change(ctx context.Context, tx transaction, next listing) error {
	var due *int64
	if next.due != never {
		due = &next.due
	}
	_, err := tx.exec(ctx, "UPDATE server SET result_id = $1, verdict = $2, delisted = $3, due = $4 WHERE id = $5",
		next.resultID, string(next.verdict), next.delisted, due, l.id)
	if err != nil || next.verdict == l.verdict && next.delisted == l.delisted {
		return err
	}
	delta := map[report.Verdict]int{}
	if l.verdict != "" && !l.delisted {
		delta[l.verdict]--
		if err := unindex(ctx, tx, l.id, l.name, l.verdict); err != nil {
			return err
		}
	}
	if !next.delisted {
		delta[next.verdict]++
		if err := index(ctx, tx, l.id, l.name, next.verdict); err != nil {
			return err
		}
	}
	_, err = tx.exec(ctx,
		"UPDATE totals SET pass = pass + $1, fail = fail + $2, inconclusive = inconclusive + $3, lapsed = lapsed + $4",
		delta[report.Pass], delta[report.Fail], delta[report.Inconclusive], delta[Lapsed])
	return err
}
