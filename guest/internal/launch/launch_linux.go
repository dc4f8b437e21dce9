package launch

import (
	"errors"
	"syscall"
	"unsafe"
)

const maxOpenFiles = 4096

// What package syscall lacks. The numbers are the same on every architecture that has cells.
const (
	sysCloseRange       = 436
	sysLandlockRestrict = 446
	closeRangeCloexec   = 4
	prSetNoNewPrivs     = 38
	seccompModeFilter   = 2
	rlimitNproc         = 6
	capabilityVersion3  = 0x20080522
	mayExecute          = 1
)

// An init runs on the first thread, which is the one that is traced.
func init() {
	if _, ok := syscall.Getenv(Variable); !ok {
		return
	}
	step := "read the order"
	order, err := receive()
	if err == nil {
		step, err = order.execute()
	}
	_, _ = syscall.Write(channelFD, []byte(step+": "+err.Error()))
	syscall.Exit(127)
}

func receive() (Order, error) {
	var data []byte
	for chunk := make([]byte, 16<<10); ; {
		switch n, err := syscall.Read(channelFD, chunk); {
		case n > 0:
			data = append(data, chunk[:n]...)
		case err == nil:
			return decode(data)
		case err != syscall.EINTR:
			return Order{}, err
		}
	}
}

func call(number uintptr, a, b, c uintptr) error {
	if _, _, errno := syscall.RawSyscall6(number, a, b, c, 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// execute returns only on failure. Each step changes this thread alone where
// it can: the others end at exec.
func (o Order) execute() (what string, err error) {
	syscall.Umask(0o022)
	var program string
	for _, step := range []struct {
		what string
		do   func() error
	}{
		// Besides ours there are those that proofcell's parent, or a library, left open.
		{"close the launcher's descriptors", func() error { return call(sysCloseRange, channelFD, 1<<31-1, closeRangeCloexec) }},
		{"join the cgroups", o.joinCgroups},
		{"enter the cell's root", func() error { return errors.Join(syscall.Chroot(o.Root), syscall.Chdir("/")) }},
		{"drop privileges", o.dropPrivileges},
		{"enter " + o.Dir, func() error { return syscall.Chdir(o.Dir) }},
		{"find the program", func() (err error) { program, err = o.find(); return err }},
		{"apply Landlock", o.restrict},
		{"set limits", o.setLimits},
		{"install the filter", o.installFilter},
	} {
		if err := step.do(); err != nil {
			return step.what, err
		}
	}
	return "run " + program, syscall.Exec(program, o.Argv, o.Env)
}

func (o Order) joinCgroups() error {
	for i := range o.Cgroups {
		if _, err := syscall.Write(firstCgroupFD+i, []byte("0")); err != nil {
			return err
		}
	}
	// The namespace hides the host's names for the groups. gVisor has neither.
	if err := syscall.Unshare(syscall.CLONE_NEWCGROUP); err != nil && err != syscall.EINVAL {
		return err
	}
	return nil
}

func (o Order) dropPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		if err := call(syscall.SYS_PRCTL, syscall.PR_CAPBSET_DROP, capability, 0); errors.Is(err, syscall.EINVAL) {
			break
		} else if err != nil {
			return err
		}
	}
	if id := uintptr(o.ID); id != 0 {
		for _, c := range [][4]uintptr{{syscall.SYS_SETGROUPS}, {syscall.SYS_SETRESGID, id, id, id}, {syscall.SYS_SETRESUID, id, id, id}} {
			if err := call(c[0], c[1], c[2], c[3]); err != nil {
				return err
			}
		}
	}
	header, none := [2]uint32{capabilityVersion3}, [6]uint32{}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return errno
	}
	return call(syscall.SYS_PRCTL, prSetNoNewPrivs, 1, 0)
}

// find returns the first of the paths that the server's user may run.
func (o Order) find() (string, error) {
	var err error
	for _, program := range o.Programs {
		var info syscall.Stat_t
		if err = syscall.Stat(program, &info); err == nil && info.Mode&syscall.S_IFMT == syscall.S_IFDIR {
			err = syscall.EISDIR
		} else if err == nil {
			err = syscall.Access(program, mayExecute)
		}
		if err == nil {
			return program, nil
		}
	}
	if len(o.Programs) != 1 || o.Programs[0] != o.Argv[0] {
		err = errors.New("executable file not found in $PATH")
	}
	return "", errors.New(`exec: "` + o.Argv[0] + `": ` + err.Error())
}

func (o Order) restrict() error {
	if o.Landlock == 0 {
		return nil
	}
	return call(sysLandlockRestrict, uintptr(firstCgroupFD+o.Cgroups), 0, 0)
}

func (o Order) setLimits() error {
	// A core size of 1 also keeps a dump from the host's core_pattern program.
	limits := map[int]uint64{syscall.RLIMIT_CORE: 1, syscall.RLIMIT_NOFILE: maxOpenFiles}
	if o.Tasks > 0 {
		limits[rlimitNproc] = uint64(o.Tasks)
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

func (o Order) installFilter() error {
	const instructionSize = 8
	filter := []byte(o.Filter)
	program := syscall.SockFprog{Len: uint16(len(filter) / instructionSize), Filter: (*syscall.SockFilter)(unsafe.Pointer(&filter[0]))}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, seccompModeFilter, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
