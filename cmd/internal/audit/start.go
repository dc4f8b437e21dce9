package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"proofcell/cmd/internal/repair"
	"proofcell/guest/wire"
	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/probe"
	"proofcell/rootfs"
)

// A starter tries recipes until the server starts.
type starter struct {
	*cells
	probe *probe.Probe
	built repair.Recipe // the one that the image is for
	last  repair.Recipe // the one tried last
}

// start gets the server running, or else sets the job's cause.
func (s *starter) start(ctx context.Context) error {
	j := s.job
	built := j.report.Timings.Build
	defer func() { j.report.Timings.Start -= j.report.Timings.Build - built }()
	defer timed(&j.report.Timings.Start)()
	facts, key := j.facts(), j.recipeKey()
	j.step("starting the server under %s", j.sandbox.Name())

	if known, ok := load[repair.Recipe](j.Host.Store, recipeKind, key); ok {
		failure, err := s.try(ctx, known)
		if failure == nil && err == nil {
			return j.rememberStart(ctx, known)
		}
		if fault.IsHost(err) || err != nil && ctx.Err() != nil {
			return err
		}
		_ = j.Host.Store.Remove(recipeKind, key) // if another run has it open, that one finds it stale too
	}
	search := repair.New(facts, func(r repair.Recipe) string { return s.help(ctx, r) })
	giveUp := time.Now().Add(j.Timeout / 2)
	var telling *probe.StartError
	var tellingRecipe repair.Recipe
	for recipe, more := (repair.Recipe{}), true; more; {
		failure, err := s.try(ctx, recipe)
		switch {
		case err == nil && failure == nil:
			return j.rememberStart(ctx, recipe)
		case err != nil && (!errors.Is(err, errNoImage) || fault.IsHost(err) || ctx.Err() != nil):
			return err
		case failure != nil && (telling == nil || progress(failure, recipe) > progress(telling, tellingRecipe)):
			telling, tellingRecipe = failure, recipe
		}
		if more = time.Now().Before(giveUp); more {
			recipe, more = search.Next(recipe, failure)
		}
		if more {
			j.step("it did not start; trying again: %s", recipe.Why[len(recipe.Why)-1])
		}
	}
	cause, advice := repair.Diagnose(facts, tellingRecipe, telling)
	s.describe(tellingRecipe)
	j.cause, j.obstacle = report.Cause(cause), fmt.Sprintf("the server gave nothing to probe: %s; %s", inert.Clip(telling.Cause, 300), inert.Clip(advice, 300))
	j.report.Server.Stderr = telling.Output
	return nil
}

// learn finds the tools' valid calls. If half of them or more refuse for lack of
// a variable, the server gets it, and keeps it if that helps.
func (s *starter) learn(ctx context.Context) error {
	refusals, err := s.probe.Learn(ctx)
	plain := s.last
	configured, asked := repair.Configure(s.facts(), plain, refusals)
	if err != nil || !asked || 2*len(refusals) < s.probe.Tools() || ctx.Err() != nil {
		return err
	}
	s.step("its tools refuse; trying again: %s", configured.Why[len(configured.Why)-1])
	accepted := s.probe.Tools() - len(refusals)
	failure, err := s.try(ctx, configured)
	if err == nil && failure == nil {
		if refusals, err = s.probe.Learn(ctx); s.probe.Tools()-len(refusals) >= accepted {
			return err
		}
	}
	if err == nil {
		failure, err = s.try(ctx, plain)
	}
	if failure != nil {
		s.cause, s.obstacle = report.Stopped, "the server did not start again: "+inert.Clip(failure.Cause, 300)
	} else if err == nil {
		_, err = s.probe.Learn(ctx)
	}
	return err
}

// progress ranks failures by how far the server got. Among equals, more repairs
// mean a later obstacle, unless they guessed at arguments, which it may just reject.
func progress(failure *probe.StartError, recipe repair.Recipe) int {
	rank := 0
	if failure.Answered {
		rank += repair.MaxTries
	}
	if len(failure.Hosts) > 0 {
		rank += 2 * repair.MaxTries
	}
	if recipe.Program == 0 && len(recipe.Before)+len(recipe.After) == 0 {
		rank += len(recipe.Why)
	}
	return rank
}

func (j *job) facts() repair.Facts {
	facts := repair.Facts{
		Name: j.image.Name, Readme: j.image.Readme(), Dir: j.image.Launch.Dir, Runtime: j.image.RuntimeVersion,
		Dated: !j.image.Published.IsZero(), Args: j.Launch.Args(), Env: j.Launch.Names(),
	}
	if len(j.Launch.Command()) == 0 && j.Bin == "" {
		facts.Programs = len(j.image.Alternatives)
	}
	if j.Limits.Memory == 0 {
		facts.Memory = j.limits().Memory
	}
	if j.Limits.Tasks == 0 {
		facts.Tasks = j.limits().Tasks
	}
	return facts
}

var errNoImage = errors.New("the recipe's image cannot be built here")

// try returns neither a failure nor an error if the server started.
func (s *starter) try(ctx context.Context, recipe repair.Recipe) (*probe.StartError, error) {
	launch, err := s.prepare(ctx, recipe)
	if err != nil {
		return nil, err
	}
	s.describe(recipe)
	s.last = recipe
	err = s.probe.Start(ctx, launch)
	if killed := s.sandbox.Killed(); killed != nil {
		return nil, killed
	}
	if failure, ok := errors.AsType[*probe.StartError](err); ok && !fault.IsHost(err) {
		return failure, nil
	}
	return nil, err
}

// help returns what the recipe's program prints for --help.
func (s *starter) help(ctx context.Context, recipe repair.Recipe) string {
	launch, err := s.prepare(ctx, recipe)
	if err != nil {
		return ""
	}
	launch.Argv = slices.Concat(s.Launch.RevealCommand(s.program(recipe).Argv), recipe.Before, []string{"--help"})
	return s.probe.Output(ctx, launch)
}

// prepare gives the job the recipe's image and limits, and returns its launch.
func (s *starter) prepare(ctx context.Context, recipe repair.Recipe) (probe.Launch, error) {
	if recipe.Runtime != s.built.Runtime || recipe.Period != s.built.Period {
		if err := s.build(ctx, s.optionsFor(recipe)); err != nil {
			return probe.Launch{}, errors.Join(errNoImage, err)
		}
		s.built = recipe
		s.startScan(ctx)
	}
	s.limits = s.limitsFor(recipe)
	return s.launch(recipe), nil
}

// optionsFor returns what builds a recipe's image. The job must have the target's image already.
func (j *job) optionsFor(recipe repair.Recipe) rootfs.Options {
	options := j.options()
	options.Runtime = recipe.Runtime
	if recipe.Period {
		options.Before = j.image.Published.Add(24 * time.Hour)
	}
	return options
}

// limitsFor returns the user's limits over the recipe's, and those over the defaults.
func (j *job) limitsFor(recipe repair.Recipe) wire.Limits {
	limits := j.limits()
	limits.Memory = cmp.Or(j.Limits.Memory, recipe.Memory, limits.Memory)
	limits.Tasks = cmp.Or(j.Limits.Tasks, recipe.Tasks, limits.Tasks)
	return limits
}

func (j *job) program(recipe repair.Recipe) probe.Launch {
	program := j.image.Launch
	if recipe.Program > 0 && recipe.Program <= len(j.image.Alternatives) {
		program = j.image.Alternatives[recipe.Program-1]
	}
	return probe.Launch{Argv: program.Argv, Dir: program.Dir, Env: program.Env}
}

// launch puts what the user gave over the recipe, and that over the image. The result holds the user's secrets.
func (j *job) launch(recipe repair.Recipe) probe.Launch {
	launch := j.program(recipe)
	launch.Argv = slices.Concat(j.Launch.RevealCommand(launch.Argv), recipe.Before, j.Launch.RevealArgs(), recipe.After)
	launch.Env = slices.Concat(launch.Env, pairs(recipe.Env), j.Launch.RevealEnv())
	launch.Files = recipe.Files
	launch.Populated = recipe.Populated
	return launch
}

func pairs(env map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// describe puts the public form of a recipe's launch in the report.
func (j *job) describe(recipe repair.Recipe) {
	program := j.program(recipe)
	j.redactor.Fields(&recipe) // it was made from what the server said
	shown := &j.report.Server.Launch
	shown.Argv = slices.Concat(program.Argv, recipe.Before, j.Launch.Args(), recipe.After)
	shown.Dir = program.Dir
	shown.Env = slices.Concat(pairs(recipe.Env), j.Launch.Env())
	shown.Repairs = recipe.Why
}
