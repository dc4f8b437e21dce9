package sandbox

import (
	"context"
	"errors"
	"strings"
	"testing"

	"proofcell/internal/cache"
)

// A stalled back end fails each boot, and counts them.
type stalled struct{ boots *int }

func (s stalled) boot(context.Context, *boot) error {
	*s.boots++
	return errors.New("the host is busy")
}
func (stalled) dependencies() []string { return nil }
func (stalled) remedy() string         { return "" }

func TestAMicroVMsFailedTrialExpires(t *testing.T) {
	boots, maker, stands := 0, backends[Firecracker], failureTime
	backends[Firecracker] = func(Host) (backend, error) { return stalled{&boots}, nil }
	t.Cleanup(func() { backends[Firecracker], failureTime = maker, stands })
	store, err := cache.At(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	choose := func(want int) {
		t.Helper()
		_, _, err := Choose(t.Context(), Host{Store: store, Executable: "/proc/self/exe"}, []string{Firecracker})
		if err == nil || !strings.Contains(err.Error(), "the host is busy") || boots != want {
			t.Fatalf("after %d boots, want %d: %v", boots, want, err)
		}
	}
	choose(1)
	choose(1)
	failureTime = 0
	choose(2)
}
