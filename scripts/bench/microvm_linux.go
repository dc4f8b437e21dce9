package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/erofs/go-erofs"

	"proofcell/guest/wire"
	"proofcell/internal/journal"
	"proofcell/internal/testing/kvmtest"
	"proofcell/kernels"
	"proofcell/rootfs"
	"proofcell/sandbox"
	"proofcell/vmm"
)

//go:embed testdata/init.c
var emptyInit string

func (b *bench) microVM(ctx context.Context) (err error) {
	if err := vmm.Check(); err != nil {
		fmt.Println("NOT MEASURED: microVMs, since", err)
		return nil
	}
	run, err := journal.Begin(b.host.Store.Home())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	agent, err := rootfs.Agent(ctx, b.host.Store, b.host.Executable)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, agent.Close()) }()
	root, emptyRoot := agent.Parts[0].File, filepath.Join(run.Dir(), "empty")
	cold := sandbox.Machine(sandbox.DefaultLimits())
	cold.Drives, cold.Run = []string{root, root, root}, run // as many as an audit's cell has
	var programsErr, kernelErr error
	cold.Programs, programsErr = vmm.Find(b.host.Store)
	cold.Kernel, kernelErr = kernels.Find(b.host.Store, b.host.Kernel)
	if err := errors.Join(programsErr, kernelErr, writeEmptyRoot(ctx, emptyRoot)); err != nil {
		return err
	}
	empty, restored := cold, cold
	empty.Drives, restored.From = []string{emptyRoot, root, root}, filepath.Join(run.Dir(), "snapshot")
	if err := save(ctx, cold, restored.From); err != nil {
		return err
	}
	times, err := b.medians(firstByte(ctx, empty), firstByte(ctx, cold), firstByte(ctx, restored))
	if err != nil {
		return err
	}
	where := ""
	if kvmtest.Emulated() {
		where = ", EMULATED HOST"
	}
	b.printRatio("Firecracker, cold"+where, 1.2, times[1], "empty init", times[0])
	b.printRatio("Firecracker, restored"+where, 0.35, times[2], "cold", times[1])
	return nil
}

// firstByte times a VM from before its jail is made to the first that its guest says.
func firstByte(ctx context.Context, config vmm.Config) trial {
	return func() (time.Duration, error) {
		began := time.Now()
		vm, err := vmm.Start(ctx, config)
		if err != nil {
			return 0, err
		}
		_, err = vm.Conn().Read(make([]byte, 1))
		return time.Since(began), errors.Join(err, vm.Close())
	}
}

func save(ctx context.Context, config vmm.Config, dir string) error {
	config.Savable = true
	vm, err := vmm.Start(ctx, config)
	if err != nil {
		return err
	}
	client, err := wire.NewClient(ctx, vm.Conn())
	if err == nil {
		_, err = client.Park(ctx)
	}
	if err == nil {
		err = errors.Join(os.Mkdir(dir, 0o700), vm.Save(ctx, dir))
	}
	return errors.Join(err, vm.Close())
}

// writeEmptyRoot makes a drive whose init only says that it runs.
func writeEmptyRoot(ctx context.Context, path string) error {
	compile := exec.CommandContext(ctx, "cc", "-static", "-Os", "-s", fmt.Sprint("-DPORT=", wire.VsockPort), "-x", "c", "-o", path+".init", "-")
	compile.Stdin, compile.Stderr = strings.NewReader(emptyInit), os.Stderr
	if err := compile.Run(); err != nil {
		return fmt.Errorf("compile the empty init: %w", err)
	}
	program, readErr := os.ReadFile(path + ".init")
	out, err := os.Create(path)
	if err := errors.Join(readErr, err); err != nil {
		return err
	}
	image := erofs.Create(out)
	file, err := image.Create("/init")
	if err != nil {
		return errors.Join(err, out.Close())
	}
	_, err = file.Write(program)
	return errors.Join(err, file.Close(), image.Chmod("/init", 0o755), image.Mkdir("/dev", 0o755), image.Close(), out.Chmod(0o444), out.Close())
}
