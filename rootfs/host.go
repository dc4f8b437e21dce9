package rootfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"proofcell/internal/cache"
	"proofcell/internal/excerpt"
)

// settingDir returns the folder that a variable names, or else one in the user's home.
func settingDir(variable, inHome string) string {
	if dir := os.Getenv(variable); dir != "" {
		return dir
	}
	return inUserHome(inHome)
}

func inUserHome(name string) string {
	home, _ := os.UserHomeDir() // without one, the name is absolute and not found
	return filepath.Join("/", home, name)
}

func expandHome(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return inUserHome(rest)
	}
	return name
}

// remember returns the answer that is cached under key, or else caches ask's.
func remember[T any](ctx context.Context, store *cache.Store, label string, key []string, ask func() (T, error)) (answer T, err error) {
	const name = "answer.json"
	var holder Image
	defer func() { _ = holder.Close() }()
	dir, err := holder.entry(ctx, store, "host", label, key, func(dir string) error {
		answer, err := ask()
		if err != nil {
			return err
		}
		return writeJSON(filepath.Join(dir, name), answer)
	})
	if err == nil {
		err = readJSON(filepath.Join(dir, name), &answer)
	}
	return answer, err
}

// hostEnvironment returns the variables that start with none of the prefixes, in any case.
func hostEnvironment(without ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(without, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(variable), prefix) })
	})
}

// runHost returns the output of a program of the host's own. It runs in the root
// folder, where no project's settings apply.
func runHost(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", env, time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("run %s: %w%s", program, err, excerpt.End(string(exit.Stderr), 5))
	}
	return out, err
}

// askHost is runHost for a program that prints JSON.
func askHost(ctx context.Context, answer any, env []string, program string, args ...string) error {
	out, err := runHost(ctx, env, program, args...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, answer); err != nil {
		return fmt.Errorf("read the answer of %s: %w", program, err)
	}
	return nil
}
