package kernels

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// checkTools fails, naming all that is missing, unless the host can build a kernel.
func checkTools(ctx context.Context, arch architecture) error {
	missing := absent("make", "gcc", "ld", "flex", "bison", "bc", "perl")
	// objtool, which only the x86 build runs, links with libelf.
	if arch.goarch == "amd64" && run(ctx, "gcc", "-E", "-include", "gelf.h", "-x", "c", os.DevNull) != nil {
		missing = append(missing, "libelf's headers")
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return lacking(missing)
}

func checkPrograms(names ...string) error {
	return lacking(absent(names...))
}

func absent(programs ...string) []string {
	var missing []string
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			missing = append(missing, name)
		}
	}
	return missing
}

func lacking(missing []string) error {
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the build needs %s: run `apt-get install build-essential flex bison bc libelf-dev xz-utils` "+
		"or `dnf install gcc make flex bison bc perl elfutils-libelf-devel tar xz`, or give a ready kernel",
		strings.Join(missing, ", "))
}
