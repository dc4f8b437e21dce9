package rootfs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
)

// A language is a runtime that can be copied from the host into a base.
type language struct {
	program string   // its usual name
	aliases []string // patterns for its other names

	// installs returns patterns for the folders in which version managers keep it.
	installs func() []string
	// question, as its arguments, makes it print an interpreter as JSON.
	question []string
	// add puts an interpreter's files in a base.
	add func(*assembly, *interpreter) error
	// client returns the package client of an interpreter: its path on the host
	// and its name in the toolchain.
	client func(*interpreter) (host, name string, err error)
	// headers returns the folder of an interpreter's C headers, within its prefix.
	headers func(*interpreter) string
	// writeVersion, as its arguments, makes it write its version to the file "version".
	writeVersion []string
}

var languages = []*language{node, python}

// languageOf returns the language whose runtime has a program's name, or nil.
func languageOf(program string) *language {
	for _, l := range languages {
		if name := path.Base(program); name == l.program || matchesAny(l.aliases, name) {
			return l
		}
	}
	return nil
}

// An interpreter is one installation of a language on the host.
type interpreter struct {
	Exe     string   `json:"exe"` // past any shim or link
	Version string   `json:"version"`
	Prefix  string   `json:"prefix"`
	Data    []string `json:"data"`  // the folders that it needs to start
	Sites   []string `json:"sites"` // the folders of its global packages
	Stamp   []byte   `json:"stamp"` // of the files, when it was asked
}

func (i *interpreter) stamp() string { return stamp(append([]string{i.Exe}, i.Data...)...) }

// candidates lists the host's runtimes: those on PATH first, in its order.
func (l *language) candidates() []string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range append(l.installs(), condaEnvironments()...) {
		prefixes, _ := filepath.Glob(pattern) // a bad pattern matches nothing
		for _, prefix := range slices.Backward(prefixes) {
			dirs = append(dirs, filepath.Join(prefix, "bin"))
		}
	}
	var programs []string
	for _, dir := range dirs {
		// A relative folder could be the target's.
		if name, err := exec.LookPath(filepath.Join(dir, l.program)); err == nil && filepath.IsAbs(dir) && !slices.Contains(programs, name) {
			programs = append(programs, name)
		}
	}
	return programs
}

func condaEnvironments() []string {
	listed, _ := os.ReadFile(inUserHome(".conda/environments.txt")) // absent without conda
	return append(strings.Split(string(listed), "\n"), settingDir("MAMBA_ROOT_PREFIX", "micromamba")+"/envs/*")
}

// choose returns the first candidate within the range, or else the first that works.
func (l *language) choose(ctx context.Context, store *cache.Store, candidates []string, versions string) (*interpreter, error) {
	var first *interpreter
	failure := fmt.Errorf("the target needs %s, and the host has none; install it and put it on PATH", l.program)
	for _, program := range candidates {
		found, err := l.ask(ctx, store, program)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if fault.IsHost(err) { // or a full disk would choose the runtime
			return nil, err
		}
		if err != nil {
			failure = err
			continue
		}
		if inRange(found.Version, versions) {
			return found, nil
		}
		if first == nil {
			first = found
		}
	}
	if first == nil {
		return nil, failure
	}
	return first, nil
}

// ask has a program say where it lives, unless the cache has its answer.
func (l *language) ask(ctx context.Context, store *cache.Store, program string) (*interpreter, error) {
	key := []string{stamp(program), shimState(program)}
	for {
		found, err := remember(ctx, store, "where "+program+" lives", key, func() (interpreter, error) {
			var i interpreter
			err := askHost(ctx, &i, hostEnvironment("NODE_OPTIONS="), program, l.question...)
			i.Stamp = []byte(i.stamp())
			return i, err
		})
		if err != nil || string(found.Stamp) == found.stamp() {
			return &found, err
		}
		key = append(key, found.stamp(), string(found.Stamp)) // it has changed behind its shim
	}
}

// shimState returns what decides which version a version manager's shim starts.
func shimState(program string) string {
	if real, _ := filepath.EvalSymlinks(program); filepath.Base(filepath.Dir(program)) != "shims" && languageOf(real) != nil {
		return ""
	}
	state := stamp(
		filepath.Join(program, "../../version"), inUserHome(".tool-versions"),
		inUserHome(".config/mise/config.toml"), inUserHome(".volta/tools/user/platform.json"),
	)
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		if name, _, _ := strings.Cut(variable, "="); name == "PATH" || strings.HasSuffix(name, "_VERSION") {
			state += variable + "\x00"
		}
	}
	return state
}
