package vmm

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A workDir is a folder, and a way to run Firecracker with it as the working folder.
type workDir interface {
	dir() string
	// expose lets Firecracker read the regular file at path under name.
	expose(path string, info fs.FileInfo, name string) error
	// chown makes Firecracker the owner of a file that we made in the folder.
	chown(name string) error
	command(args ...string) *exec.Cmd
}

// A plainDir runs Firecracker as the present user, with no jailer.
type plainDir struct {
	programs Programs
	folder   string
}

func (s plainDir) dir() string { return s.folder }

func (s plainDir) expose(path string, _ fs.FileInfo, name string) error {
	return os.Symlink(path, filepath.Join(s.folder, name))
}

func (plainDir) chown(string) error { return nil }

func (s plainDir) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.programs.Firecracker, args...)
	cmd.Dir = s.folder
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	return cmd
}
