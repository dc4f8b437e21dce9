package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"proofcell/cmd/internal/repair"
	"proofcell/internal/cache"
	"proofcell/internal/report"
	"proofcell/internal/version"
)

const recipeKind = "launch"

// recipeKey is for the recipe of this very request.
func (j *job) recipeKey() string {
	return cache.Key(version.Rules, j.image.Digest, encode(j.given()), fmt.Sprint(j.Limits))
}

// startsKey is for the starts of this program, whatever its arguments, variables, hosts and limits.
// Those differ between an audit and real use.
func (j *job) startsKey() string {
	given := j.given()
	given.Args, given.Env, given.AllowHosts = nil, nil, nil
	return cache.Key("starts", j.image.Digest, encode(given))
}

func encode(given report.Given) string {
	data, _ := json.Marshal(given) // it is plain data
	return string(data)
}

// An auditedStart is one that worked in an audit on this host.
type auditedStart struct {
	Args   []string
	Recipe repair.Recipe
}

// rememberStart caches the recipe that started the server, for the next audit and for [Auditor.Relay].
func (j *job) rememberStart(ctx context.Context, recipe repair.Recipe) error {
	redacted := recipe
	j.redactor.Fields(&redacted)
	if !reflect.DeepEqual(redacted, recipe) {
		return nil // it was made from what the server said, and that held a secret
	}
	label := j.report.Target.Ref
	if len(recipe.Why) > 0 {
		if err := store(ctx, j.Host.Store, recipeKind, j.recipeKey(), label, recipe); err != nil {
			return err
		}
	}
	const maxStarts = 16
	latest := auditedStart{j.Launch.Args(), recipe}
	starts, _ := load[[]auditedStart](j.Host.Store, recipeKind, j.startsKey())
	starts = slices.DeleteFunc(starts, func(s auditedStart) bool { return slices.Equal(s.Args, latest.Args) })
	starts = slices.Insert(starts[:min(len(starts), maxStarts-1)], 0, latest)
	return replace(ctx, j.Host.Store, recipeKind, j.startsKey(), label, starts)
}

// auditedRecipe returns the repairs of the latest audit with arguments like the job's, or else of the latest audit.
func (j *job) auditedRecipe() repair.Recipe {
	starts, _ := load[[]auditedStart](j.Host.Store, recipeKind, j.startsKey())
	if len(starts) == 0 {
		return repair.Recipe{}
	}
	standsFor := func(audited, given string) bool { return audited == given || strings.Contains(audited, "{") }
	alike := slices.IndexFunc(starts, func(s auditedStart) bool { return slices.EqualFunc(s.Args, j.Launch.Args(), standsFor) })
	return starts[max(alike, 0)].Recipe
}
