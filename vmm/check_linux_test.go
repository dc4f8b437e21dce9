package vmm

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckFlags(t *testing.T) {
	for cpuinfo, usable := range map[string]bool{
		"processor\t: 0\nflags\t\t: fpu vmx sse\n": true,
		"flags\t\t: fpu svm\n":                     true,
		"flags\t\t: fpu svm_lock hypervisor\n":     false,
		"model name\t: vmx\nflags\t\t: fpu\n":      false,
		"":                                         false,
	} {
		err := checkFlags(strings.NewReader(cpuinfo))
		if (err == nil) != usable || err != nil && !strings.Contains(err.Error(), "vmx or svm") {
			t.Errorf("checkFlags(%q) = %v", cpuinfo, err)
		}
	}
}

func TestMissingDeviceNamesTheRemedy(t *testing.T) {
	if err := checkDevice(filepath.Join(t.TempDir(), "kvm")); err == nil || !strings.Contains(err.Error(), "modprobe") {
		t.Errorf("got %v, want advice to load the module", err)
	}
}
