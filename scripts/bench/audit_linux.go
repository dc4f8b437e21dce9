package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"proofcell/internal/report"
	"proofcell/sandbox"
)

// An audited is one run of `proofcell audit` that passed.
type audited struct {
	report.Report
	measured
}

func (b *bench) auditOnce(ctx context.Context, backend string, flags ...string) (a audited, err error) {
	cmd := exec.CommandContext(ctx, b.host.Executable, slices.Concat(
		[]string{"audit", reference, "--quiet", "--format", "json", "--backend", backend}, flags, []string{"--", "{dir}"})...)
	if a.measured, err = measure(cmd, 0); err != nil {
		return a, err
	}
	return a, json.Unmarshal(a.output, &a.Report)
}

// audit compares a whole audit with as many starts and ordinary calls.
func (b *bench) audit(ctx context.Context) error {
	for _, p := range b.pairs() {
		first, err := b.auditOnce(ctx, p.backend)
		if err != nil {
			return err
		}
		calls, err := ordinaryCalls(first.Coverage.Calls)
		if err != nil {
			return err
		}
		whole := func() (time.Duration, error) {
			a, err := b.auditOnce(ctx, p.backend)
			return a.took, err
		}
		times, err := b.medians(whole, b.session(ctx, p.floor, calls, 0), b.session(ctx, p.floor, nil, 0))
		if err != nil {
			return err
		}
		starts := first.Coverage.Starts + first.Coverage.Clones
		what := fmt.Sprintf("an audit of %d starts and %d calls, %s", starts, len(calls), p.backend)
		b.printRatio(what, 1.5, times[0], p.floorName, times[1]+time.Duration(starts-1)*times[2])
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
	peaks := map[int]int{}
	perCall := func(n int) trial {
		return func() (time.Duration, error) {
			a, err := b.auditOnce(ctx, sandbox.Seccomp, "--command", b.copies(n))
			peaks[n] = max(peaks[n], a.memory)
			return time.Duration(a.Timings.Probe) * time.Millisecond / time.Duration(max(1, a.Coverage.Calls)), err
		}
	}
	if err := b.compare("a call with 10x the tools, seccomp", 1.2, perCall(10), "1x", perCall(1)); err != nil {
		return err
	}
	b.printMemory(peaks[10], peaks[1])
	return nil
}
