package npm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// This file finds the version of a registry's package that the user's launcher would take.

// loadPickRule returns what npm would go by to choose a version of a package.
func loadPickRule(ctx context.Context, env plugin.Env, s *npmSettings, name string) (pickRule, error) {
	rule := pickRule{tag: s.config.Setting("tag")}
	// Without a launcher there is no Node yet: the runtime is chosen to suit the package.
	if env.Options.Launcher.Node.Client == launcher.NPM {
		i, err := hostbase.Node.Choose(ctx, env.Store.Cache, hostbase.Node.Candidates(), "")
		if err != nil {
			return rule, err
		}
		rule.engines = map[string]string{"node": i.Version, "npm": s.defaults.Version}
	}
	if s.defaults.MinReleaseAgeExclude != nil && part.MatchesAny(s.config.List("min-release-age-exclude"), name) {
		return rule, nil
	}
	var err error
	rule.before, err = s.cutoff(time.Now())
	return rule, err
}

// dateLayouts are the forms of npm's setting "before" that are read.
var dateLayouts = []string{
	time.RFC3339, time.RFC1123, time.RFC1123Z, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04",
	time.DateTime, "2006-01-02 15:04", "2006/1/2", "1/2/2006", "Jan 2 2006", "Jan 2, 2006", "January 2, 2006",
}

// cutoff returns the time after which npm takes no release, or zero if there is none.
func (s *npmSettings) cutoff(now time.Time) (time.Time, error) {
	if before := s.config.Setting("before"); before != "" && before != "null" {
		// As in JavaScript, a plain date is in UTC, and any other form without a zone is in local time.
		if date, err := time.Parse(time.DateOnly, before); err == nil {
			return date, nil
		}
		for _, layout := range dateLayouts {
			if date, err := time.ParseInLocation(layout, before, time.Local); err == nil {
				return date, nil
			}
		}
		return time.Time{}, &part.MismatchError{
			Problem: fmt.Sprintf("npm's setting before is %.40q, which cannot be read as a date", before),
			Remedy:  "write it as 2025-01-31",
		}
	}
	days, err := strconv.ParseFloat(s.config.Setting("min-release-age"), 64)
	if err != nil || days == 0 || s.defaults.MinReleaseAge == nil {
		return time.Time{}, nil // npm passes over what is no number
	}
	const day = 24 * 60 * 60
	return time.Unix(now.Unix()-int64(days*day), 0), nil
}

func tooNew(spec string, rule pickRule) *part.MismatchError {
	return &part.MismatchError{
		Problem: fmt.Sprintf("npm would not install %s, since it is set to take nothing published after %s",
			spec, rule.before.UTC().Format(time.DateTime)),
		Remedy: "audit an older version, or lift before or min-release-age, as npm_config_min_release_age=0 does",
	}
}

// askLauncher returns the version that pnpm, Yarn or Bun takes of a package. Each has rules of its own, which change
// between its releases. So it is asked to install the package, and stopped as it reaches for the tarball.
func askLauncher(ctx context.Context, env plugin.Env, launching npm.Client, settings *npmSettings, p npmPackage) (string, error) {
	env.Cells = env.Cells.For(hostbase.Node)
	client, err := findClient(ctx, env, launching)
	if err != nil {
		return "", err
	}
	input, err := dependentProject(map[string]string{p.name: p.spec(launching)})
	if err != nil {
		return "", err
	}
	t, err := installTask(ctx, env, npmPlan{client: client, clients: []nodeClient{client}, settings: settings}, input)
	if err != nil {
		return "", err
	}
	t.Watched = false // it gets no package's code
	connection, err := settings.NewClient(env.Logins)
	if err != nil {
		return "", err
	}

	var chosen atomic.Pointer[string]
	tarballs := strings.TrimSuffix(npm.TarballPath(p.name, ""), ".tgz")
	route := func(upstream *registry.Proxy, w http.ResponseWriter, r *http.Request) error {
		if file, ok := strings.CutPrefix(r.URL.Path, tarballs); ok {
			chosen.Store(new(strings.TrimSuffix(file, path.Ext(file))))
		}
		if r.URL.Path != "/"+p.name {
			return registry.ErrNoRoute
		}
		page, err := settings.listing(r.Context(), upstream, p.name, acceptFullPackument)
		if err == nil {
			page, err = editPage(page, (*npm.Page).DropDependencies)
		}
		if err == nil {
			writePage(w, page)
		}
		return err
	}
	_, err = env.RunWith(ctx, t, registry.NewProxy(env.Store.Cache, connection, route))
	step, failed := errors.AsType[*part.StepError](err)
	switch {
	case err != nil && !failed:
		return "", err
	case chosen.Load() != nil:
		return *chosen.Load(), nil
	}
	problem := fmt.Sprintf("%s takes no version of %s@%s", launching.Name, p.name, p.wanted)
	if failed {
		problem = part.Inert(fmt.Errorf("%s: %s", problem, failureLine(step.Log))).Error()
	}
	return "", &part.MismatchError{Problem: problem, Remedy: "name a version that it can install"}
}
