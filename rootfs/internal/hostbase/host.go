package hostbase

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

	"proofcell/internal/excerpt"
)

// SettingDir returns the folder that a variable names, or else one in the user's home.
func SettingDir(variable, inHome string) string {
	if dir := os.Getenv(variable); dir != "" {
		return dir
	}
	return InUserHome(inHome)
}

// InUserHome returns the path of a name in the user's home folder.
func InUserHome(name string) string {
	home, _ := os.UserHomeDir() // without one, the name is absolute and not found
	return filepath.Join("/", home, name)
}

// ExpandHome fills in a "~/" at the start of a path.
func ExpandHome(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return InUserHome(rest)
	}
	return name
}

// HostEnvironment returns the variables that start with none of the prefixes, in any case.
func HostEnvironment(without ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		variable = strings.ToUpper(variable)
		return slices.ContainsFunc(without, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}

// RunHost returns the output of a program of the host's own. It runs in the root
// folder, where no project's settings apply.
func RunHost(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = env
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("run %s: %w%s", program, err, excerpt.End(string(exit.Stderr), 5))
	}
	return out, err
}

// AskHost is RunHost for a program that prints JSON.
func AskHost(ctx context.Context, answer any, env []string, program string, args ...string) error {
	out, err := RunHost(ctx, env, program, args...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, answer); err != nil {
		return fmt.Errorf("read the answer of %s: %w", program, err)
	}
	return nil
}
