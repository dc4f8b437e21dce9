// Package kvmtest runs tests that need Firecracker: on this host where KVM
// works, and otherwise in the emulated host of scripts/kvm-host.
//
//	func TestBoot(t *testing.T) {
//		if !kvmtest.Emulated() {
//			t.Setenv("GUEST", buildGuest(t))
//		}
//		if !kvmtest.Here(t) {
//			return
//		}
//		boot(t, kvmtest.Kernel(t), os.Getenv("GUEST"))
//	}
//
// The emulated host has this host's files and the test's environment, and its
// writes do not come back. It is tens of times slower, so build beforehand, as
// above. Each call of [Here] boots one, in about five seconds.
//
// A test skips where something is missing, unless PROOFCELL_REQUIRE, a list
// with commas, holds "firecracker".
package kvmtest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/cache"
	"proofcell/kernels"
	"proofcell/vmm"
)

const (
	kernelVariable = "PROOFCELL_TEST_KERNEL"
	homeVariable   = "PROOFCELL_TEST_REAL_HOME" // hands realHome to the emulated host
)

// Both are taken before any test can change the environment or the folder.
var (
	realHome    = findHome()
	startDir, _ = os.Getwd()
)

func findHome() string {
	for _, name := range []string{homeVariable, "PROOFCELL_HOME"} {
		if home := os.Getenv(name); home != "" {
			return home
		}
	}
	caches, err := os.UserCacheDir()
	if err != nil {
		caches = os.TempDir()
	}
	return filepath.Join(caches, "proofcell")
}

// Here reports whether the test can boot microVMs in this process. If not, it
// has run the test and its subtests in the emulated host and taken over the
// result, and the caller returns. Called in a subtest, it runs only that one.
func Here(t *testing.T) bool {
	t.Helper()
	Programs(t)
	Kernel(t)
	err := vmm.Check()
	if err == nil {
		return true
	}
	if Emulated() {
		t.Fatalf("the emulated host has no KVM: %v", err)
	}
	rerun(t)
	return false
}

// InEmulator is like [Here], but always uses the emulated host and needs no
// Firecracker. It is for tests that need root and cgroup v2 on a throwaway host.
func InEmulator(t *testing.T) bool {
	t.Helper()
	if !Emulated() {
		rerun(t)
	}
	return Emulated()
}

// Emulated reports whether this process runs in the emulated host.
func Emulated() bool { return os.Getenv("KVM_HOST_EMULATED") != "" }

// Kernel returns $PROOFCELL_TEST_KERNEL, or else the guest kernel that is
// installed in the home that the user had when the tests began.
func Kernel(t testing.TB) string {
	t.Helper()
	kernel, err := kernels.Find(realStore(t), os.Getenv(kernelVariable))
	if err != nil {
		missing(t, err)
	}
	return kernel
}

// Programs returns the Firecracker on PATH, or else the one in that same home.
func Programs(t testing.TB) vmm.Programs {
	t.Helper()
	programs, err := vmm.Find(realStore(t))
	if err != nil {
		missing(t, err)
	}
	return programs
}

func realStore(t testing.TB) *cache.Store {
	t.Helper()
	store, err := cache.At(realHome)
	if err != nil {
		missing(t, err)
	}
	return store
}

func missing(t testing.TB, reason error) {
	t.Helper()
	if slices.Contains(strings.Split(os.Getenv("PROOFCELL_REQUIRE"), ","), "firecracker") {
		t.Fatalf("PROOFCELL_REQUIRE asks for firecracker, but %v", reason)
	}
	fmt.Fprintf(os.Stderr, "SKIPPED, NOT TESTED: %s: %v\n", t.Name(), reason)
	t.Skipf("%v (PROOFCELL_REQUIRE=firecracker makes this a failure)", reason)
}
