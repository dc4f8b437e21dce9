package vmm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The files of a snapshot, in its own folder and in a VM's.
const (
	stateFile  = "state"
	memoryFile = "memory"
	stampFile  = "seal"
)

// save ends the VM, and leaves a snapshot of it in dir.
func (a api) save(ctx context.Context, dir string) error {
	if err := a.pauseAndSnapshot(ctx); err != nil {
		return err
	}
	if err := a.firecracker.kill(); err != nil {
		return err
	}
	for _, name := range []string{stateFile, memoryFile} {
		if err := moveOut(filepath.Join(a.folder, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	current, err := snapshotStamp(dir)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, stampFile), []byte(current), 0o600)
}

// moveOut takes a file from a Firecracker that has ended, so that any jail can
// read it and none can write it.
func moveOut(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink != 1 {
		return fmt.Errorf("%s is not a file that Firecracker wrote", from)
	}
	return errors.Join(os.Chown(from, os.Geteuid(), os.Getegid()), os.Chmod(from, 0o444), os.Rename(from, to))
}

// snapshotStamp changes with any write to a snapshot. Hashing the memory would take
// longer than restoring it.
func snapshotStamp(dir string) (string, error) {
	return stamp(filepath.Join(dir, stateFile), filepath.Join(dir, memoryFile))
}

func stamp(files ...string) (string, error) {
	var b strings.Builder
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(&b, info.Size(), info.ModTime().UnixNano())
	}
	return b.String(), nil
}

// provideSnapshot puts an intact snapshot in place.
func provideSnapshot(work workDir, dir string) error {
	current, err := snapshotStamp(dir)
	if err != nil {
		return err
	}
	if recorded, _ := os.ReadFile(filepath.Join(dir, stampFile)); string(recorded) != current {
		return fmt.Errorf("%s has changed since it was saved", dir)
	}
	return errors.Join(
		provide(work, filepath.Join(dir, stateFile), stateFile),
		provide(work, filepath.Join(dir, memoryFile), memoryFile),
	)
}

// Fingerprint returns a text that is the same for two configs only if a snapshot
// of the one can be restored with the other, given the same first drive. It
// covers Firecracker, both kernels, the CPU and the VM's shape.
func (c Config) Fingerprint() (string, error) {
	programs, err := stamp(c.Programs.Firecracker, c.Kernel)
	if err != nil {
		return "", err
	}
	var host unix.Utsname
	if err := unix.Uname(&host); err != nil {
		return "", err
	}
	cpu, err := cpuModel()
	return fmt.Sprintln(programs, host.Release, host.Version, cpu, c.bootArgs(), c.VCPUs, c.MemoryMiB, len(c.Drives), c.Port), err
}

// cpuModel returns what the kernel says of the first CPU, but for what varies.
func cpuModel() (string, error) {
	info, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return "", err
	}
	defer func() { _ = info.Close() }()
	var model strings.Builder
	lines := bufio.NewScanner(info)
	for lines.Scan() && lines.Text() != "" {
		name, _, _ := strings.Cut(lines.Text(), ":")
		if !slices.Contains([]string{"cpu mhz", "bogomips"}, strings.ToLower(strings.TrimSpace(name))) {
			model.WriteString(lines.Text())
		}
	}
	return model.String(), lines.Err()
}
