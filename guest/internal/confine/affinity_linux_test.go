package confine

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"proofcell/internal/testing/kvmtest"
)

func TestOnlyAFewCPUsAreShown(t *testing.T) {
	t.Setenv("KVM_HOST_CPUS", "7")
	if !kvmtest.InEmulator(t) {
		return
	}
	for limit, want := range map[float64]int{0: 7, 0.5: 4, 2.5: 6, 4: 7} {
		shown := make(chan int)
		go func() {
			runtime.LockOSThread() // and so it ends with this goroutine
			narrowCPUs(limit)
			var set unix.CPUSet
			_ = unix.SchedGetaffinity(0, &set) // or it stays empty
			shown <- set.Count()
		}()
		if got := <-shown; got != want {
			t.Errorf("with a limit of %g it sees %d CPUs, want %d", limit, got, want)
		}
	}
}
