package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/cache"
	"proofcell/internal/excerpt"
	"proofcell/internal/fault"
	"proofcell/rootfs"
)

const (
	trialKind   = "trial"
	trialTime   = 45 * time.Second
	failureFile = "failure"
)

// failureTime is how long a microVM's failure stands. A host that was only busy
// must not give weaker cells for the rest of the day.
var failureTime = 10 * time.Minute

// try returns the back end if a cell with no target works on it. Success is
// cached. So is a microVM's failure, which can take the whole of trialTime.
func try(ctx context.Context, host Host, name string, again bool) (*Sandbox, error) {
	b, err := newBackend(host, name)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{name: name, host: host, backend: b}
	key := s.trialKey()
	if again || failedLongAgo(host.Store, key) {
		if err := host.Store.Remove(trialKind, key); err != nil && !errors.Is(err, cache.ErrInUse) {
			return nil, err
		}
	}
	entry, err := host.Store.Get(ctx, trialKind, key, name, func(dir string) error {
		_, err := s.Trial(ctx)
		if err == nil {
			return nil
		}
		if isTransient(err) {
			return fault.Host(fmt.Errorf("try %s: %w", name, err))
		}
		err = fmt.Errorf("a trial cell failed (%s): %w", b.remedy(), err)
		if name != Firecracker || ctx.Err() != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, failureFile), []byte(err.Error()), 0o600)
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = entry.Close() }()
	failure, err := os.ReadFile(filepath.Join(entry.Dir, failureFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	return nil, errors.Join(err, errors.New(string(failure)))
}

func failedLongAgo(store *cache.Store, key string) bool {
	entry, ok, err := store.Lookup(trialKind, key)
	if err != nil || !ok {
		return false
	}
	defer func() { _ = entry.Close() }()
	info, err := os.Stat(filepath.Join(entry.Dir, failureFile))
	return err == nil && time.Since(info.ModTime()) > failureTime
}

// isTransient reports whether a trial failed for a reason that says nothing of the back end.
func isTransient(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return fault.IsHost(err) || ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// trialKey lets a trial stand until a program changes, the host reboots or the day ends.
func (s *Sandbox) trialKey() string {
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, the day bounds the result
	parts := []string{s.name, string(bootID), strconv.Itoa(os.Geteuid()), time.Now().Format(time.DateOnly)}
	for _, file := range append(s.backend.dependencies(), s.host.Executable) {
		if info, err := os.Stat(file); err == nil {
			parts = append(parts, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
		}
	}
	return cache.Key(parts...)
}

// Trial runs the agent's own binary as the program of a cell, and returns what
// the cell enforced of the default limits.
func (s *Sandbox) Trial(ctx context.Context) (_ Enforced, err error) {
	agent, err := rootfs.Agent(ctx, s.host.Store, s.host.Executable)
	if err != nil {
		return Enforced{}, err
	}
	defer func() { err = errors.Join(err, agent.Close()) }()
	ctx, cancel := context.WithTimeoutCause(ctx, trialTime, fmt.Errorf("it was not over after %s", trialTime))
	defer cancel()
	parts := []rootfs.Part{agent.Parts[0]}
	parts[0].Mount = "/"
	cell, err := s.open(ctx, &boot{parts: parts, setup: layout(parts, DefaultLimits()), cold: true}, (*Cell).setUp)
	if err != nil {
		return Enforced{}, err
	}
	defer func() { err = errors.Join(err, cell.Close()) }()
	stdio, err := cell.Start(ctx, wire.Command{Argv: []string{wire.AgentPath, wire.IdleRole}, Dir: "/", Watch: true})
	if err != nil {
		return Enforced{}, err
	}
	exit, err := cell.Wait(ctx)
	if err == nil && exit.Code != 0 {
		log, _ := io.ReadAll(io.LimitReader(stdio.Stderr, 4<<10))
		err = fmt.Errorf("its program ended with %s%s", exit, excerpt.End(string(log), 10))
	}
	return cell.Enforced(), err
}
