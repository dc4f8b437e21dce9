package vmm

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A site is a folder, and a way to run Firecracker with it as the working folder.
type site interface {
	dir() string
	// show lets Firecracker read the regular file at path under name.
	show(path string, info fs.FileInfo, name string) error
	// grant hands Firecracker a file that we made in the folder.
	grant(name string) error
	command(args ...string) *exec.Cmd
}

// A plainSite runs Firecracker as the present user, with no jailer.
type plainSite struct {
	programs Programs
	folder   string
}

func (s plainSite) dir() string { return s.folder }

func (s plainSite) show(path string, _ fs.FileInfo, name string) error {
	return os.Symlink(path, filepath.Join(s.folder, name))
}

func (plainSite) grant(string) error { return nil }

func (s plainSite) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.programs.Firecracker, args...)
	cmd.Dir = s.folder
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	return cmd
}
