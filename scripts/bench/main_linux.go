// Bench measures proofcell against the floor: the same server with no sandbox,
// under plain runsc, and the same kernel with an empty init. docs/figures.md
// gives the method. It needs root.
//
//	go run ./scripts/bench [flags]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"

	"proofcell/internal/cache"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

const reference = "npm:@modelcontextprotocol/server-filesystem@2026.8.31"

type bench struct {
	host   sandbox.Host
	rounds int
	image  *rootfs.Image // of the reference server, once a part has asked for it
	work   string        // a folder in memory
	disk   string        // a folder outside /dev, which sandbox-runtime hides
	missed int
}

type part struct {
	name string
	run  func(*bench, context.Context) error
}

var parts = []part{
	{"start", (*bench).start}, {"audit", (*bench).audit}, {"stream", (*bench).stream}, {"guard", (*bench).guard},
	{"mount", (*bench).mount}, {"fresh", (*bench).fresh}, {"tools", (*bench).tools}, {"build", (*bench).build},
	{"commands", (*bench).commands}, {"lists", (*bench).lists}, {"microvm", (*bench).microVM},
}

func main() {
	b := new(bench)
	binary := flag.String("proofcell", "proofcell", "the binary to measure")
	var all []string
	for _, p := range parts {
		all = append(all, p.name)
	}
	only := flag.String("only", strings.Join(all, ","), "the parts to run")
	flag.IntVar(&b.rounds, "rounds", 9, "how often each figure is measured; the median counts")
	flag.StringVar(&b.host.Kernel, "kernel", "", "the guest kernel, if not the installed one")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, *binary, strings.Split(*only, ","))
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, binary string, names []string) (err error) {
	if os.Geteuid() != 0 || b.rounds < 1 {
		return errors.New("it needs root, for the baselines' namespaces, and at least one round")
	}
	if b.host.Executable, err = exec.LookPath(binary); err != nil {
		return err
	}
	if b.host.Store, err = cache.Open(); err != nil {
		return err
	}
	if b.work, err = os.MkdirTemp("/dev/shm", "proofcell-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.work)) }()
	if b.disk, err = os.MkdirTemp("", "proofcell-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.disk)) }()
	for _, name := range names {
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if i < 0 {
			return fmt.Errorf("there is no part %q", name)
		}
		if err := b.prepare(ctx, name); err != nil {
			return err
		}
		if err := parts[i].run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	fmt.Printf("%d targets missed\n", b.missed)
	return nil
}

// prepare builds the reference server's image for the parts that run it.
func (b *bench) prepare(ctx context.Context, name string) (err error) {
	if b.image == nil && name != "microvm" {
		b.image, err = buildImage(ctx, b.host, reference)
	}
	return err
}
