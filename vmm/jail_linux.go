package vmm

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// jailID names the jail within its base folder, which no other jail shares.
const jailID = "vm"

// A jail is a workDir that the jailer turns into Firecracker's root.
type jail struct {
	programs   Programs
	base, root string
	fileBytes  int64 // bounds each file that Firecracker writes
	*lease
}

func newJail(programs Programs, base string, fileBytes int64) (*jail, error) {
	if programs.Jailer == "" {
		return nil, errors.New("root runs Firecracker only under its jailer, which is missing: run `proofcell setup`")
	}
	var mount unix.Statfs_t
	if err := unix.Statfs(base, &mount); err != nil {
		return nil, fmt.Errorf("examine the file system of %s: %w", base, err)
	}
	if mount.Flags&(unix.ST_NODEV|unix.ST_NOEXEC) != 0 {
		return nil, fmt.Errorf("the jail %s would be on a file system mounted nodev or noexec: set PROOFCELL_HOME to a folder on another", base)
	}
	// The jailer names the root after the program's real name.
	program, err := filepath.EvalSymlinks(programs.Firecracker)
	if err != nil {
		return nil, err
	}
	j := &jail{programs: programs, base: base, root: filepath.Join(base, filepath.Base(program), jailID, "root"), fileBytes: fileBytes}
	if err := os.MkdirAll(j.root, 0o700); err != nil {
		return nil, err
	}
	if j.lease, err = leaseUID(); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *jail) dir() string { return j.root }

// expose links the file if the jail's user could then read it and not write it.
// A link shares its owner and mode with the original, so neither may change.
func (j *jail) expose(path string, info fs.FileInfo, name string) error {
	inside := filepath.Join(j.root, name)
	if info.Mode()&0o006 == 0o004 && os.Link(path, inside) == nil {
		return nil
	}
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenFile(inside, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Chmod(0o444), to.Close())
}

func (j *jail) chown(name string) error {
	return os.Lchown(filepath.Join(j.root, name), j.uid, j.uid)
}

// command leaves cgroups to us: the jailer would not record its own, or put
// them below ours.
func (j *jail) command(args ...string) *exec.Cmd {
	id := strconv.Itoa(j.uid)
	cmd := exec.Command(j.programs.Jailer, append([]string{
		"--id", jailID, "--exec-file", j.programs.Firecracker, "--chroot-base-dir", j.base,
		"--uid", id, "--gid", id, "--resource-limit", fmt.Sprint("fsize=", j.fileBytes), "--",
	}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWIPC}
	return cmd
}
