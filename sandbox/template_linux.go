package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"proofcell/guest/wire"
	"proofcell/internal/cache"
	"proofcell/internal/journal"
	"proofcell/vmm"
)

// A template is a snapshot of a microVM whose agent has started and has been
// told nothing. It has seen no image, so every target can share it.

const templateKind = "template"

// blankSize is what a template takes its drives' size to be. A clone finds the
// image's parts in their place, and EROFS reads no further than its own end.
const blankSize = 1 << 40

// clone starts a VM from the template for its shape, which is made if need be.
// One that does not restore is made again, once.
func (f firecracker) clone(ctx context.Context, b *boot, config vmm.Config) (err error) {
	fingerprint, err := config.Fingerprint()
	if err != nil {
		return err
	}
	key := cache.Key(fingerprint, b.agent.Digest)
	for range 2 {
		var entry *cache.Entry
		entry, err = f.store.Get(ctx, templateKind, key, fmt.Sprintf("a booted microVM of %d MiB", config.MemoryMiB), func(dir string) error {
			return f.makeTemplate(ctx, config, dir)
		})
		if err != nil {
			return err
		}
		config.From = entry.Dir
		if err = b.startVM(ctx, config); err == nil {
			b.undo = append(b.undo, entry.Close)
			return nil
		}
		_ = entry.Close()
		if ctx.Err() != nil || f.store.Remove(templateKind, key) != nil {
			break
		}
	}
	return err
}

func (f firecracker) makeTemplate(ctx context.Context, config vmm.Config, dir string) (err error) {
	b := new(boot)
	if b.run, err = journal.Begin(f.store.Home()); err != nil {
		return err
	}
	b.undo = append(b.undo, b.run.Close)
	defer func() { err = errors.Join(err, b.cleanUp()) }()
	blank := filepath.Join(b.run.Dir(), "blank")
	if err := errors.Join(os.WriteFile(blank, nil, 0o600), os.Truncate(blank, blankSize), os.Chmod(blank, 0o444)); err != nil {
		return err
	}
	drives := []string{config.Drives[0]}
	for range config.Drives[1:] {
		drives = append(drives, blank)
	}
	config.Drives = drives
	config.Run = b.run
	config.From = ""
	config.Savable = true
	if err := b.startVM(ctx, config); err != nil {
		return err
	}
	if _, err := b.client.Park(ctx); err != nil {
		return err
	}
	return b.save(ctx, dir)
}

// startVM returns once the agent has greeted, and takes nothing if it fails.
func (b *boot) startVM(ctx context.Context, config vmm.Config) error {
	vm, err := vmm.Start(ctx, config)
	if err != nil {
		return err
	}
	b.diagnostics = vm.Console
	greeting, cancel := context.WithTimeoutCause(ctx, trialTime, errors.New("the agent did not greet"))
	defer cancel()
	conn := &agentConn{ReadWriteCloser: vm.Conn()}
	if b.client, err = wire.NewClient(greeting, conn); err != nil {
		return errors.Join(err, vm.Close())
	}
	b.undo = append(b.undo, vm.Close, b.client.Close)
	b.conn = conn
	b.killed = vm.Killed
	b.save = vm.Save
	b.enforced.Unjailed = !vm.Jailed()
	return nil
}
