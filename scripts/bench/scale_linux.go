package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"proofcell/internal/inert"
)

// maxMemory is the most that proofcell's own process may hold, in KiB.
const maxMemory = 200 << 10

// A measured is one run of a command.
type measured struct {
	took   time.Duration
	memory int // its own process's peak, in KiB
	output []byte
}

// measure runs a command to its end. An exit status other than want is an error.
func measure(cmd *exec.Cmd, want int) (m measured, err error) {
	var output bytes.Buffer
	log := inert.NewTail(2 << 10)
	cmd.Stdout = &output
	cmd.Stderr = log
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return m, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for running := true; running; {
		select {
		case <-ended: // the status is looked at below
			running = false
		case <-time.After(min(time.Since(began)/20+time.Millisecond, 100*time.Millisecond)):
			m.memory = max(m.memory, peakMemory(cmd.Process.Pid))
		}
	}
	m.took = time.Since(began)
	m.output = output.Bytes()
	if cmd.ProcessState.ExitCode() != want {
		return m, fmt.Errorf("%s: %s\n%s", cmd, cmd.ProcessState, inert.Line(log.String()+inert.Clip(output.String(), 2<<10)))
	}
	return m, nil
}

// peakMemory is that of one process. The usage that wait reports covers its children too.
func peakMemory(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	size, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kiB, _ := strconv.Atoi(size)
	return kiB
}

// A workload is a command whose input has a size.
type workload struct {
	name   string
	usual  int
	unit   string
	status int // with which the command exits
	// prepare writes an input of a size in an empty folder, and returns the command's arguments.
	prepare func(dir string, size int) ([]string, error)
}

// scale compares a workload at ten times its usual size with that size, in time and in memory.
func (b *bench) scale(w workload, command func(args ...string) *exec.Cmd) error {
	peaks := map[int]int{}
	at := func(size int) trial {
		return func() (_ time.Duration, err error) {
			dir, err := os.MkdirTemp(b.disk, "")
			if err != nil {
				return 0, err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
			args, err := w.prepare(dir, size)
			if err != nil {
				return 0, err
			}
			cmd := command(args...)
			cmd.Dir = dir
			m, err := measure(cmd, w.status)
			peaks[size] = max(peaks[size], m.memory)
			return m.took, err
		}
	}
	large := 10 * w.usual
	what := fmt.Sprintf("%s, %d %s", w.name, large, w.unit)
	if err := b.compare(what, 10, at(large), strconv.Itoa(w.usual), at(w.usual)); err != nil {
		return err
	}
	b.printMemory(peaks[large], peaks[w.usual])
	return nil
}

func (b *bench) printMemory(large, usual int) {
	met := large > 0 && large < maxMemory && large <= 10*usual
	fmt.Printf("%-44s %9d MiB %22d MiB         under %d MiB: %s\n",
		"  its peak memory", large>>10, usual>>10, maxMemory>>10, b.verdict(met))
}
