// Package testenv gives tests the real proofcell binary, real back ends and
// programs built from testdata.
//
// The tests of all packages share one folder in the user's cache, so that the
// binary and the images are built once. Inside the emulated KVM host nothing
// is compiled: what a test built before [kvmtest.Here] is found again there.
package testenv

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"proofcell/internal/cache"
	"proofcell/internal/testing/kvmtest"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The folder is fixed as the tests start, since some change the environment.
var userCache, userCacheErr = os.UserCacheDir()

// Dir returns a folder of the given name that outlives the test.
func Dir(t testing.TB, name string) string {
	t.Helper()
	check(t, userCacheErr)
	dir := filepath.Join(userCache, "proofcell-tests", name)
	check(t, os.MkdirAll(dir, 0o755))
	return dir
}

// programs is the folder for what is compiled. Each checkout has its own.
var programs = func() string {
	_, source, _, _ := runtime.Caller(0)
	return "bin-" + cache.Key(source)[:8]
}()

// prebuiltVariable tells a test that is run again that its programs are there.
const prebuiltVariable = "PROOFCELL_TEST_PREBUILT"

var (
	building sync.Mutex
	built    = map[string]bool{}
)

// Build compiles a main package of this module statically, and returns a
// folder that holds only the program, named as its package is.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	dir := Dir(t, filepath.Join(programs, strings.ReplaceAll(pkg, "/", "_")))
	building.Lock()
	defer building.Unlock()
	if built[pkg] || kvmtest.Emulated() || os.Getenv(prebuiltVariable) != "" {
		return dir
	}
	lock := flock.New(dir + ".lock")
	check(t, lock.Lock())
	defer func() { _ = lock.Close() }()
	// go build leaves a program alone that is up to date.
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "go", "build", "-ldflags=-s -w", "-o", dir+"/", "proofcell/"+pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", pkg, err, out)
	}
	built[pkg] = true
	return dir
}

// Binary returns the path of the proofcell binary.
func Binary(t testing.TB) string {
	t.Helper()
	return filepath.Join(Build(t, "cmd/proofcell"), "proofcell")
}

// Home returns the shared value for PROOFCELL_HOME.
func Home(t testing.TB) string { return Dir(t, "home") }

// Host returns this machine, with the shared home.
func Host(t testing.TB) sandbox.Host {
	t.Helper()
	store, err := cache.At(Home(t))
	check(t, err)
	return sandbox.Host{Store: store, Executable: Binary(t)}
}

// Runner returns a real back end for builds.
func Runner(t testing.TB) rootfs.Runner {
	t.Helper()
	s, err := sandbox.Fastest(t.Context(), Host(t))
	check(t, err)
	return s
}

// Image builds a target in the shared home.
func Image(t testing.TB, ref string, options rootfs.Options) *rootfs.Image {
	t.Helper()
	target, err := rootfs.ParseTarget(ref)
	check(t, err)
	builder := rootfs.Builder{Cache: Host(t).Store}
	if !kvmtest.Emulated() {
		builder.Runner = Runner(t)
	}
	image, err := builder.Build(t.Context(), target, options)
	check(t, err)
	t.Cleanup(func() { check(t, image.Close()) })
	return image
}

// EachBackend runs test once for each back end, as a subtest. For Firecracker
// that may be in the emulated host, so build all that test needs beforehand.
func EachBackend(t *testing.T, test func(t *testing.T, backend string)) {
	t.Helper()
	Binary(t)
	for _, name := range []string{sandbox.Seccomp, sandbox.GVisor, sandbox.Firecracker} {
		t.Run(name, func(t *testing.T) {
			if name != sandbox.Firecracker || kvmtest.Here(t) {
				test(t, name)
			}
		})
	}
}

// Sandbox returns the named back end.
func Sandbox(t testing.TB, backend string) *sandbox.Sandbox {
	t.Helper()
	host := Host(t)
	if backend == sandbox.Firecracker {
		host.Kernel = kvmtest.Kernel(t)
	}
	s, _, err := sandbox.Choose(t.Context(), host, []string{backend})
	check(t, err)
	return s
}
