package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"proofcell/internal/admit"
	"proofcell/sandbox"
)

// An ownWorker is the `proofcell worker` that serve starts. It is another process,
// so that the one that reads what cells write has never held the key or a token.
type ownWorker struct{ command *cobra.Command }

// passedOn are the worker's flags that serve takes.
var passedOn = []string{"backend", "jobs", "kernel", "with", "base", "allow-host", "allow-path", "allow-source", "pass-env", "policy", "lease", "drain", "quiet"}

func (w *ownWorker) register(cmd *cobra.Command) {
	w.command = workerCommand()
	for _, name := range passedOn {
		flag := w.command.Flags().Lookup(name)
		flag.Usage = "worker: " + flag.Usage
		cmd.Flags().AddFlag(flag)
	}
}

// given returns the worker's flags that the command line has.
func (w *ownWorker) given() (args []string) {
	for _, name := range passedOn {
		flag := w.command.Flags().Lookup(name)
		if !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(interface{ GetSlice() []string }); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

// run returns once the worker has drained after the end of ctx, or with an error if it ends by itself.
func (w *ownWorker) run(ctx context.Context, db string, rules admit.Rules) error {
	const remedy = "; --no-worker serves without one"
	self, err := os.Executable()
	if err = errors.Join(err, sandbox.Supported()); err != nil {
		return fmt.Errorf("start the worker: %w"+remedy, err)
	}
	args := append([]string{"worker"}, w.given()...)
	for _, host := range slices.Concat(rules.GitHosts, rules.OCIHosts) {
		args = append(args, "--allow-source="+host)
	}
	child := exec.CommandContext(ctx, self, args...)
	child.Env = append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, tokenVariable+"=") || strings.HasPrefix(pair, operatorTokenVariable+"=")
	}), databaseVariable+"="+db)
	child.Stderr, child.SysProcAttr = os.Stderr, workerAttributes()
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	runtime.LockOSThread() // the child is told of its parent's death when this thread ends
	defer runtime.UnlockOSThread()
	switch err = child.Run(); {
	case ctx.Err() != nil && child.ProcessState != nil && child.ProcessState.Success():
		return nil
	case child.ProcessState != nil && child.ProcessState.ExitCode() == int(exitUsage):
		return exitUsage
	case err == nil:
		err = errors.New("it was told to stop")
	}
	return fmt.Errorf("the worker has ended: %w"+remedy, err)
}
