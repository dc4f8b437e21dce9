// Drill audits thousands of tiny servers on a fleet that it keeps breaking, and checks that
// nothing is lost, doubled or left behind. It needs root. docs/fleet.md has the method.
//
//	go run ./scripts/drill [flags]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"

	"proofcell/internal/catalogue"
)

type drill struct {
	servers, throttled, jobs, kills int
	lease                           time.Duration
	cacheMiB                        int64
	dir                             string
}

// dirVariable tells the drill that it runs inside its namespaces, and where its files are.
const dirVariable = "PROOFCELL_DRILL_DIR"

func main() {
	d := drill{dir: os.Getenv(dirVariable)}
	flag.IntVar(&d.servers, "n", 8764, "servers in the first run")
	flag.IntVar(&d.throttled, "throttled", 12, "servers in the second run, whose registry throttles")
	flag.IntVar(&d.jobs, "jobs", 1, "audits at once on each worker")
	flag.IntVar(&d.kills, "kills", 20, "times that a worker is killed")
	flag.DurationVar(&d.lease, "lease", catalogue.DefaultLease, "the workers' lease")
	flag.Int64Var(&d.cacheMiB, "cache", 320, "each worker's cache, in MiB; the agent and the base take about 230")
	keep := flag.Bool("keep", false, "keep the files of a drill that passes, too")
	flag.Parse()
	log.SetFlags(log.Ltime)
	run := func() error { return d.launch(*keep) }
	if d.dir != "" {
		run = d.run
	}
	if err := run(); err != nil {
		log.Fatal("FAILED: ", err)
	}
}

func (d *drill) path(elem ...string) string {
	return filepath.Join(append([]string{d.dir}, elem...)...)
}

// launch builds the programs, and runs the drill again as process 1 of new network, process and mount namespaces.
func (d *drill) launch(keep bool) (err error) {
	if os.Geteuid() != 0 {
		return errors.New("the drill makes namespaces and cgroups, and so needs root")
	}
	if d.dir, err = os.MkdirTemp("", "drill-"); err != nil {
		return err
	}
	defer func() {
		if err != nil || keep {
			log.Print("the logs and reports are in ", d.dir)
		} else {
			err = os.RemoveAll(d.dir)
		}
	}()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", d.dir, "proofcell/cmd/proofcell", "proofcell/scripts/drill/tiny")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("build the programs: %w", err)
	}
	// PostgreSQL runs as another user, in a folder below this one.
	if err := errors.Join(os.Chmod(d.dir, 0o711), os.Mkdir(d.path("tmp"), 0o711)); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	inner := exec.CommandContext(ctx, "/proc/self/exe", os.Args[1:]...)
	inner.Env = []string{dirVariable + "=" + d.dir, "PATH=" + os.Getenv("PATH"), "HOME=" + d.dir, "TMPDIR=" + d.path("tmp")}
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	inner.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
	if err := inner.Run(); err != nil {
		return errors.Join(err, d.sweep())
	}
	return nil
}

func (d *drill) run() error {
	if os.Getpid() != 1 {
		return errors.New(dirVariable + " is the drill's own variable: unset it")
	}
	if err := syscall.Mount("proc", "/proc", "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}); err != nil {
		return err
	}
	before, err := survey()
	if err != nil {
		return err
	}
	if d.servers > 0 {
		if err := d.runFleet(); err != nil {
			return err
		}
	}
	if d.throttled > 0 {
		if err := d.runThrottled(); err != nil {
			return err
		}
	}
	if err := d.checkLeftovers(before); err != nil {
		return err
	}
	log.Print("PASSED: no process, mount, cgroup, namespace, journal entry or scratch file is left")
	return nil
}

// await polls for a condition.
func await(what string, limit time.Duration, holds func() bool) error {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s for %s", limit, what)
		}
	}
	return nil
}
