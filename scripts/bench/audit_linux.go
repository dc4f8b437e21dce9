package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"proofcell/internal/report"
	"proofcell/sandbox"
)

// An audited is one run of `proofcell audit` that passed.
type audited struct {
	report.Report
	took   time.Duration
	memory int // the controller's peak, in KiB
}

func (b *bench) auditOnce(ctx context.Context, backend string, flags ...string) (a audited, err error) {
	cmd := exec.CommandContext(ctx, b.host.Executable, slices.Concat(
		[]string{"audit", reference, "--quiet", "--format", "json", "--backend", backend}, flags, []string{"--", "{dir}"})...)
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, os.Stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return a, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for running := true; running; {
		select {
		case err = <-ended:
			running = false
		case <-time.After(100 * time.Millisecond):
			a.memory = max(a.memory, peakMemory(cmd.Process.Pid))
		}
	}
	a.took = time.Since(began)
	if decodeErr := json.Unmarshal(output.Bytes(), &a.Report); err != nil || decodeErr != nil {
		return a, fmt.Errorf("the audit did not pass (%v): %s", cmd.ProcessState, a.Reason)
	}
	return a, nil
}

// peakMemory is that of one process. The usage that wait reports covers its children too.
func peakMemory(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	size, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kiB, _ := strconv.Atoi(size)
	return kiB
}

func (b *bench) audit(ctx context.Context) error {
	for i, p := range b.pairs() {
		first, err := b.auditOnce(ctx, p.backend)
		if err != nil {
			return err
		}
		calls, err := ordinaryCalls(first.Coverage.Calls)
		if err != nil {
			return err
		}
		err = b.compare(fmt.Sprintf("a whole audit of %d calls, %s", len(calls), p.backend), []float64{2, 1.5}[i], func() (time.Duration, error) {
			a, err := b.auditOnce(ctx, p.backend)
			return a.took, err
		}, p.floorName, b.session(ctx, p.floor, calls, 0))
		if err != nil {
			return err
		}
	}
	return nil
}

// copies starts the reference server with each of its tools registered several times.
func (b *bench) copies(n int) string {
	return fmt.Sprintf(`node --input-type=module -e "
		import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
		const register = McpServer.prototype.registerTool;
		McpServer.prototype.registerTool = function (name, ...rest) {
			for (let i = 0; i < %d; i++) register.call(this, name + '_' + i, ...rest);
		};
		await import('%s');" server`, n, b.image.Launch.Argv[1])
}

func (b *bench) tools(ctx context.Context) error {
	const limit = 200 << 10
	memory := 0
	perCall := func(n int) trial {
		return func() (time.Duration, error) {
			a, err := b.auditOnce(ctx, sandbox.Seccomp, "--command", b.copies(n))
			memory = max(memory, a.memory)
			return time.Duration(a.Timings.Probe) * time.Millisecond / time.Duration(max(1, a.Coverage.Calls)), err
		}
	}
	if err := b.compare("a call with 10x the tools, seccomp", 1.2, perCall(10), "1x", perCall(1)); err != nil {
		return err
	}
	fmt.Printf("%-44s %9d MiB  under %d MiB: %s\n", "the controller's peak memory in those", memory>>10, limit>>10, b.verdict(memory > 0 && memory < limit))
	return nil
}
