package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"proofcell/guest/wire"
)

const maxOpenFiles = 4096

// Launch is the launcher's main function. It must run on the first thread, and
// never returns.
func Launch() {
	channel := os.NewFile(orderFD, "launcher")
	var order Order
	err := json.NewDecoder(channel).Decode(&order)
	if err == nil {
		err = order.execute()
	}
	_, _ = channel.WriteString(err.Error())
	os.Exit(127)
}

// execute returns only on failure. Each step changes this thread alone where
// it can: the others end at exec.
func (o Order) execute() error {
	// Besides ours there are those that proofcell's parent, or a library, left open.
	if err := unix.CloseRange(orderFD, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close the launcher's descriptors: %w", err)
	}
	filter, err := assemble(o.Command.Watch)
	if err != nil {
		return err
	}
	unix.Umask(0o022)
	var program string
	for _, step := range []struct {
		what string
		do   func() error
	}{
		{"join the cgroups", o.joinCgroups},
		{"enter the cell's root", func() error { return errors.Join(unix.Chroot(o.Root), unix.Chdir("/")) }},
		{"drop privileges", o.dropPrivileges},
		{"enter " + o.Command.Dir, func() error { return unix.Chdir(o.Command.Dir) }},
		{"find the program", func() (err error) { program, err = lookPath(o.Command); return err }},
		{"apply Landlock", func() error { return landlock(o.Writable) }},
		{"set limits", o.setLimits},
		{"install the filter", func() error { return install(filter) }},
	} {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.what, err)
		}
	}
	return fmt.Errorf("run %s: %w", program, syscall.Exec(program, o.Command.Argv, o.Command.Env))
}

func (o Order) joinCgroups() error {
	for i := range o.Cgroups {
		if _, err := unix.Write(firstCgroupFD+i, []byte("0")); err != nil {
			return err
		}
	}
	// The namespace hides the host's names for the groups. gVisor has neither.
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil && err != unix.EINVAL {
		return err
	}
	return nil
}

func (o Order) dropPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err == unix.EINVAL {
			break
		} else if err != nil {
			return err
		}
	}
	if !o.OneUser {
		const id = wire.ServerID
		for _, call := range [][4]uintptr{{unix.SYS_SETGROUPS}, {unix.SYS_SETRESGID, id, id, id}, {unix.SYS_SETRESUID, id, id, id}} {
			if _, _, errno := unix.RawSyscall(call[0], call[1], call[2], call[3]); errno != 0 {
				return errno
			}
		}
	}
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
	)
}

func (o Order) setLimits() error {
	// A core size of 1 also keeps a dump from the host's core_pattern program.
	limits := map[int]uint64{unix.RLIMIT_CORE: 1, unix.RLIMIT_NOFILE: maxOpenFiles}
	if o.Tasks > 0 {
		limits[unix.RLIMIT_NPROC] = uint64(o.Tasks)
	}
	for resource, want := range limits {
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(resource, &limit); err != nil {
			return err
		}
		want = min(want, limit.Max)
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: want, Max: want}); err != nil {
			return err
		}
	}
	return nil
}

func lookPath(command wire.Command) (string, error) {
	for _, pair := range command.Env {
		if dirs, ok := strings.CutPrefix(pair, "PATH="); ok {
			if err := os.Setenv("PATH", dirs); err != nil {
				return "", err
			}
		}
	}
	program, err := exec.LookPath(command.Argv[0])
	if errors.Is(err, exec.ErrDot) {
		err = nil
	}
	return program, err
}
