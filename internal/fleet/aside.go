package fleet

import (
	"context"
	"errors"
	"strings"

	"deps.dev/util/semver"
)

// keep stores a job's product and returns its result's id. The result becomes its server's current one, unless it stays aside.
func (db *DB) keep(ctx context.Context, tx transaction, job *Job, p *product) (int64, error) {
	if d := p.draft; d != nil {
		var err error
		if d.aside, err = db.staysAside(ctx, tx, job.Spec, d.server, d.report.Target.Version); err != nil {
			return 0, err
		}
		return d.store(ctx, tx, &job.ID)
	}
	r := p.earlier
	aside, err := db.staysAside(ctx, tx, job.Spec, r.Server, r.Version)
	if err != nil || aside {
		return r.ID, err
	}
	return r.ID, makeCurrent(ctx, tx, r.Server, r.ID, r.Verdict)
}

// staysAside locks the server's row, so that its answer holds until the commit.
func (db *DB) staysAside(ctx context.Context, tx transaction, spec Spec, server, version string) (bool, error) {
	if !spec.Aside {
		return false, nil
	}
	var id int64
	err := one(ctx, tx, db.engine.words().Replace("SELECT result_id FROM server WHERE name = $1 {for update}"), []any{server}, &id)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var ref, current string
	err = one(ctx, tx, "SELECT ref, version FROM result WHERE id = $1", []any{id}, &ref, &current)
	return ref != spec.Target && !laterRelease(server, version, current), err
}

// laterRelease reports whether a package's version is no prerelease, and comes after the current one.
func laterRelease(server, version, current string) bool {
	kind, _, _ := strings.Cut(server, ":")
	system, ok := map[string]semver.System{"npm": semver.NPM, "pypi": semver.PyPI}[kind]
	if !ok {
		return false
	}
	next, err := system.Parse(version)
	if err != nil || next.IsPrerelease() || strings.Contains(next.Canon(false), ".dev") { // the library takes PyPI's for releases
		return false
	}
	before, err := system.Parse(current)
	return err != nil || next.Compare(before) > 0
}
