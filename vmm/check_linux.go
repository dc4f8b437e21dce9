package vmm

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
)

// Check fails, with the reason and the remedy, where no microVM can run. It
// boots nothing, so success is no proof that one will.
func Check() error {
	if _, err := releaseFor(runtime.GOARCH); err != nil {
		return err
	}
	if runtime.GOARCH == "amd64" {
		cpuinfo, err := os.Open("/proc/cpuinfo")
		if err != nil {
			return fmt.Errorf("read the CPU's flags: %w", err)
		}
		defer func() { _ = cpuinfo.Close() }()
		if err := checkFlags(cpuinfo); err != nil {
			return err
		}
	}
	return checkDevice("/dev/kvm")
}

// checkFlags is needed because some hosts have a /dev/kvm that opens without
// hardware support, and then boots no ordinary kernel.
func checkFlags(cpuinfo io.Reader) error {
	lines := bufio.NewScanner(cpuinfo)
	for lines.Scan() {
		if name, value, _ := strings.Cut(lines.Text(), ":"); strings.TrimSpace(name) == "flags" {
			if flags := strings.Fields(value); slices.Contains(flags, "vmx") || slices.Contains(flags, "svm") {
				return nil
			}
			break
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read the CPU's flags: %w", err)
	}
	return errors.New("the CPU has no virtualisation flag (vmx or svm): " +
		"turn on VT-x or AMD-V in the firmware, or nested virtualisation if this is a virtual machine")
}

func checkDevice(path string) error {
	device, err := os.OpenFile(path, os.O_RDWR, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing: load the module (`sudo modprobe kvm_intel` or `kvm_amd`), or pass the device to this container", path)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not open %s: run `sudo usermod -aG kvm $USER` and log in again", path)
	case err != nil:
		return fmt.Errorf("KVM is not usable: %w", err)
	}
	return device.Close()
}
