package kernels

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"proofcell/internal/excerpt"
	"proofcell/internal/fault"
	"proofcell/internal/inert"
)

// build compiles a source tree or tarball, writing only below work, and
// returns the kernel's path.
func build(ctx context.Context, arch architecture, source, work string, progress func(string)) (string, error) {
	tree := source
	if !isSourceTree(source) {
		var err error
		if tree, err = unpack(ctx, arch, source, filepath.Join(work, "source"), progress); err != nil {
			return "", err
		}
	}
	if err := checkTools(ctx, arch); err != nil {
		return "", err
	}
	k := kbuild{arch: arch, tree: tree, out: filepath.Join(work, "out")}
	progress("configuring the guest kernel")
	if err := k.configure(ctx); err != nil {
		return "", fmt.Errorf("configure: %w", err)
	}
	progress(fmt.Sprintf("compiling the guest kernel on %d CPUs, which takes minutes", runtime.NumCPU()))
	if err := k.make(ctx, filepath.Base(arch.image)); err != nil {
		return "", fmt.Errorf("compile: %w", err)
	}
	image := filepath.Join(k.out, arch.image)
	return image, arch.checkImage(image)
}

// unpack extracts a source tarball into dir and returns the tree in it. The
// host's tar is several times quicker at xz than a Go library.
func unpack(ctx context.Context, arch architecture, tarball, dir string, progress func(string)) (string, error) {
	if err := checkPrograms("tar"); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	progress("unpacking the kernel source")
	if err := run(ctx, "tar", "-x", "--no-same-owner", "-f", tarball, "-C", dir); err != nil {
		if ctx.Err() != nil {
			return "", err
		}
		if missing := checkPrograms("xz"); missing != nil {
			return "", missing
		}
		return "", fault.Input("%s is not %s, and did not unpack as a source tarball: %w", tarball, arch.format, err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	if len(entries) == 1 {
		dir = filepath.Join(dir, entries[0].Name())
	}
	if !isSourceTree(dir) {
		return "", fault.Input("%s holds no Linux source tree: give a tarball such as linux-%s.tar.xz", tarball, series)
	}
	return dir, nil
}

// kbuild runs the makefiles of tree, with all their output in out.
type kbuild struct {
	arch      architecture
	tree, out string
}

func (k kbuild) configure(ctx context.Context) error {
	want, err := k.arch.config()
	if err != nil {
		return err
	}
	if err := k.make(ctx, "tinyconfig"); err != nil {
		return err
	}
	path := filepath.Join(k.out, ".config")
	tiny, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// Of two values for one option, Kconfig takes the later.
	if err := os.WriteFile(path, append(tiny, want...), 0o600); err != nil {
		return err
	}
	if err := k.make(ctx, "olddefconfig"); err != nil {
		return err
	}
	got, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return checkConfig(want, string(got))
}

func (k kbuild) make(ctx context.Context, target string) error {
	return run(ctx, "make", "-s", "-j", strconv.Itoa(runtime.NumCPU()), "-C", k.tree, "O="+k.out, "ARCH="+k.arch.kbuild,
		// A guest can read these in /proc/version, and they default to the host's.
		"KBUILD_BUILD_USER=proofcell", "KBUILD_BUILD_HOST=proofcell", "KBUILD_BUILD_VERSION=1",
		"KBUILD_BUILD_TIMESTAMP=Thu Jan  1 00:00:00 UTC 1970", target)
}

// run runs a build tool, which ends with all its children when ctx does. Its
// error holds the end of the tool's output.
func run(ctx context.Context, program string, args ...string) error {
	output := inert.NewTail(8 << 10)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	// The parent-death signal follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%s: %w%s", program, err, excerpt.End(output.String(), 20))
	}
	return nil
}
