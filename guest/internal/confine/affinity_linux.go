package confine

import (
	"math"
	"math/rand/v2"
	"unsafe"

	"golang.org/x/sys/unix"
)

// minShownCPUs leaves the scheduler room where the choices of two cells overlap.
const minShownCPUs = 4

// narrowCPUs keeps the calling thread, and what it starts, to a few neighbouring
// CPUs. Libraries start a thread for each one that they may use, which on a large
// host is more than the task limit. It is no wall: the cgroup bounds the CPU time.
func narrowCPUs(limit float64) {
	var all unix.CPUSet
	shown := max(minShownCPUs, 2*int(math.Ceil(limit)))
	if limit == 0 || unix.SchedGetaffinity(0, &all) != nil || all.Count() <= shown {
		return
	}
	var ids []int
	for id := range 8 * int(unsafe.Sizeof(all)) {
		if all.IsSet(id) {
			ids = append(ids, id)
		}
	}
	var few unix.CPUSet
	first := rand.IntN(len(ids))
	for i := range shown {
		few.Set(ids[(first+i)%len(ids)])
	}
	_ = unix.SchedSetaffinity(0, &few) // else it sees them all
}
