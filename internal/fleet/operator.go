package fleet

import "context"

// Delisted returns the current results of up to limit delisted servers, in order of name, from after a name on.
func (db *DB) Delisted(ctx context.Context, after string, limit int) ([]Result, error) {
	if !storable(after) {
		return nil, nil
	}
	return all(ctx, db.engine, func(row scanner) (Result, error) { return scanResultAnd(row) },
		selectResult+"WHERE r.id IN (SELECT result_id FROM server WHERE delisted AND name > $1 ORDER BY name LIMIT $2) ORDER BY r.server", after, pageSize(limit))
}

// LeaveUnsigned takes a result that cannot be certified out of those that [DB.Unsigned] returns.
func (db *DB) LeaveUnsigned(ctx context.Context, resultID int64) error {
	return db.change(ctx, "UPDATE result SET awaits_key = FALSE WHERE id = $1", resultID)
}
