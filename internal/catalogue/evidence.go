package catalogue

import (
	"context"

	"proofcell/internal/ref"
)

// Release makes a result's evidence public. It starts private.
func (db *DB) Release(ctx context.Context, resultID int64) error {
	return db.change(ctx, "UPDATE result SET released = TRUE WHERE id = $1", resultID)
}

// Withhold makes a result's evidence private, in every result that repeats the same probe too.
// It returns the ids of those that were public.
func (db *DB) Withhold(ctx context.Context, r *Result) ([]int64, error) {
	return db.withhold(ctx, r.Server, func(transaction) ([]int64, error) { return []int64{r.ID}, nil })
}

// WithholdAt is Withhold for all the results of a server, or of the release that the address pins.
func (db *DB) WithholdAt(ctx context.Context, address ref.Ref) ([]int64, error) {
	return db.withhold(ctx, address.Server, func(tx transaction) (ids []int64, err error) {
		entries, err := readEntries(ctx, tx, "server = $1", address.Server)
		named := map[string]bool{}
		for _, e := range at(entries, address) {
			ids = append(ids, e.id)
			named[e.digest] = e.digest != ""
		}
		for _, e := range entries { // another tag may have led to the same code
			if named[e.digest] {
				ids = append(ids, e.id)
			}
		}
		return ids, err
	})
}

// withhold holds the server's lock, so that no rematched result takes over a release meanwhile.
func (db *DB) withhold(ctx context.Context, server string, choose func(transaction) ([]int64, error)) (changed []int64, err error) {
	err = db.engine.transact(ctx, func(tx transaction) error {
		if _, err := lockServer(ctx, tx, server); err != nil {
			return err
		}
		ids, err := choose(tx)
		if err != nil || len(ids) == 0 {
			return err
		}
		changed, err = all(ctx, tx, scanID, `UPDATE result SET released = FALSE WHERE server = $1 AND released
			AND coalesce(probe, id) IN (SELECT coalesce(probe, id) FROM result WHERE id IN `+idList(ids)+") RETURNING id", server)
		return err
	})
	return changed, err
}
