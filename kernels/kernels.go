// Package kernels finds, installs and builds the Linux kernel of a microVM.
//
// [Install] takes a ready kernel, or builds one from source, and puts it in
// the home's tools folder. [Find] returns it, or the file that the user named.
// A release's binary knows the URL and hash of the kernel released with it.
//
// A build starts from tinyconfig and adds config/common.config and the
// fragment for the architecture. Kconfig silently drops an option whose
// dependencies are not met, so the result is checked against the fragments
// before anything is compiled. Builds are cached by source and fragments.
package kernels

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
)

// Find returns the absolute path of the kernel to boot: explicit if it is not
// empty, else the installed one. A bad explicit file is a [fault.Input].
func Find(store *cache.Store, explicit string) (string, error) {
	arch, err := architectureOf(runtime.GOARCH)
	if err != nil {
		return "", err
	}
	if explicit != "" {
		if err := arch.checkImage(explicit); err != nil {
			return "", fault.Input("use the guest kernel: %w", err)
		}
		return filepath.Abs(explicit)
	}
	path := arch.installed(store)
	switch err := arch.checkImage(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("no guest kernel is installed: run `proofcell setup`, or give --kernel FILE")
	case err != nil:
		return "", fmt.Errorf("use the installed guest kernel: %w; run `proofcell setup` again", err)
	}
	return path, nil
}
