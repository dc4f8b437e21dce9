package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
)

// survey lists the processes, mounts and links of the drill's namespaces, and the host's cells' cgroups.
//
// A namespace lasts only while a process, a mount or a descriptor holds it. Those of the workers also show as links.
func survey() (found []string, err error) {
	for { // the cells of killed workers, which end as process 1's children
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			break
		}
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		command, _ := os.ReadFile(dir + "/cmdline")
		found = append(found, fmt.Sprintf("the process %s %q", filepath.Base(dir), command))
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	for line := range strings.Lines(string(mounts)) {
		found = append(found, "the mount "+strings.Fields(line)[1])
	}
	links, linkErr := netlink.LinkList()
	for _, link := range links {
		found = append(found, "the link "+link.Attrs().Name)
	}
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), "proofcell-") {
			found = append(found, "the cgroup "+path)
		}
		return nil // other programs' cgroups come and go
	})
	return found, errors.Join(err, linkErr)
}

// checkLeftovers counts only what stays, since the kernel removes namespaces in its own time, and other audits may be running on the host.
func (d *drill) checkLeftovers(before []string) error {
	left, err := survey()
	left = slices.DeleteFunc(left, func(thing string) bool { return slices.Contains(before, thing) })
	_ = await("them to go", time.Minute, func() bool {
		now, surveyErr := survey()
		left, err = slices.DeleteFunc(left, func(thing string) bool { return !slices.Contains(now, thing) }), errors.Join(err, surveyErr)
		return len(left) == 0
	})
	for _, pattern := range []string{"homes/*/runs/*", "homes/*/cache/.scratch/*", "tmp/*", "out*/.*"} {
		files, _ := filepath.Glob(d.path(pattern))
		left = append(left, files...)
	}
	if len(left) > 0 {
		return fmt.Errorf("left behind:\n%s", strings.Join(left, "\n"))
	}
	return err
}
