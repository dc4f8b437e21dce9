package kernels

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"proofcell/internal/cache"
)

// An architecture holds all that differs between the kernels of two CPUs.
type architecture struct {
	goarch  string
	kbuild  string // the value of ARCH
	image   string // the make target and its output, below the build folder
	format  string // what Firecracker boots, in words
	isImage func(io.ReaderAt) bool
}

var architectures = []architecture{
	{"amd64", "x86_64", "vmlinux", "an uncompressed x86-64 ELF vmlinux (a bzImage will not do)", isVmlinux},
	{"arm64", "arm64", "arch/arm64/boot/Image", "an uncompressed arm64 Image", isARM64Image},
}

func architectureOf(goarch string) (architecture, error) {
	for _, arch := range architectures {
		if arch.goarch == goarch {
			return arch, nil
		}
	}
	return architecture{}, fmt.Errorf("there is no guest kernel for %s: microVMs need amd64 or arm64", goarch)
}

func (a architecture) installed(store *cache.Store) string {
	return filepath.Join(store.Home(), "tools", "kernel-"+a.goarch)
}

// checkImage fails unless path is a kernel in the format that Firecracker boots.
func (a architecture) checkImage(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		if a.isImage(f) {
			return nil
		}
	}
	return fmt.Errorf("%s is not %s", path, a.format)
}

// isVmlinux tells a kernel from a program by its text, which is linked in the
// upper half of the address space.
func isVmlinux(r io.ReaderAt) bool {
	f, err := elf.NewFile(r)
	if err != nil || f.Machine != elf.EM_X86_64 || f.Type != elf.ET_EXEC {
		return false
	}
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_LOAD && segment.Vaddr >= 1<<63 {
			return true
		}
	}
	return false
}

// isARM64Image looks for the magic number of the arm64 boot protocol's header.
func isARM64Image(r io.ReaderAt) bool {
	var magic [4]byte
	_, err := r.ReadAt(magic[:], 56)
	return err == nil && string(magic[:]) == "ARM\x64"
}
