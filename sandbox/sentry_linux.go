package sandbox

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/google/subcommands"
	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/runsc/cmd/sentry/sentrycmd"
	"gvisor.dev/gvisor/runsc/cmd/util"
	"gvisor.dev/gvisor/runsc/flag"

	"proofcell/internal/cgroup"
)

// sizePrefix starts the annotations that are flags of [bootCommand].
const sizePrefix = "proofcell.boot."

// annotateSize gives gVisor's machine the size of its limits. runsc does so only
// for a cgroup of its own making, and else shows all of the host's CPUs, for each
// of which a runtime may start a thread.
func annotateSize(spec specs.Spec, limits cgroup.Limits) {
	if limits.CPUs > 0 {
		// With a single CPU, some programs leave out their locks.
		spec.Annotations[sizePrefix+"cpu-num"] = strconv.Itoa(min(max(2, int(math.Ceil(limits.CPUs))), runtime.NumCPU()))
	}
	if limits.Memory > 0 {
		spec.Annotations[sizePrefix+"total-memory"] = strconv.FormatInt(limits.Memory, 10)
	}
}

// bootCommand runs gVisor's kernel, at the size that the cell's description gives.
type bootCommand struct{ sentrycmd.Boot }

func (c *bootCommand) Execute(ctx context.Context, flags *flag.FlagSet, args ...any) subcommands.ExitStatus {
	if err := applySize(flags); err != nil {
		return util.Errorf("read the cell's size: %v", err)
	}
	return c.Boot.Execute(ctx, flags, args...)
}

func applySize(flags *flag.FlagSet) error {
	fd, err := strconv.Atoi(flags.Lookup("spec-fd").Value.String())
	if err != nil {
		return err
	}
	if fd, err = unix.Dup(fd); err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "config.json")
	defer func() { _ = file.Close() }()
	var spec struct{ Annotations map[string]string }
	if err := json.NewDecoder(io.NewSectionReader(file, 0, math.MaxInt64)).Decode(&spec); err != nil {
		return err
	}
	for key, value := range spec.Annotations {
		if name, ok := strings.CutPrefix(key, sizePrefix); ok {
			if err := flags.Set(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}
