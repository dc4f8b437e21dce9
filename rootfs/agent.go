package rootfs

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"slices"

	"proofcell/internal/cache"
)

// maxParts is how many mount points the agent part has under /parts.
const maxParts = 8

// Agent returns an image whose one part holds the static executable exe as
// /init, and the folders that the agent mounts on.
func Agent(ctx context.Context, store *cache.Store, exe string) (*Image, error) {
	program, err := hostFile(exe)
	if err != nil {
		return nil, fmt.Errorf("read the agent: %w", err)
	}
	program.mode = modeProgram
	id, err := identify(exe, program)
	if err != nil {
		return nil, fmt.Errorf("use %s as the agent: %w", exe, err)
	}

	image := &Image{}
	part, err := image.part(ctx, store, agentRole, "the agent", []string{id, fmt.Sprint(program.size)}, func() (fileSet, error) {
		files := newFileSet("/proc", "/dev", "/sys", "/mnt", "/tmp")
		for i := range maxParts {
			files.add(fmt.Sprint("/parts/", i), file{mode: modeFolder})
		}
		files.add("/init", program)
		// gVisor's packages read this as they start, which in a microVM is before /proc is mounted.
		files.addData("/proc/sys/vm/mmap_min_addr", []byte("65536\n"))
		return files, nil
	})
	if err != nil {
		_ = image.Close()
		return nil, err
	}
	image.Parts = []Part{part}
	return image, nil
}

// identify returns a static executable's Go build id, or else its hash.
func identify(exe string, program file) (string, error) {
	f, err := elf.Open(exe)
	if err != nil {
		return "", fmt.Errorf("it is not a Linux executable: %w", err)
	}
	defer func() { _ = f.Close() }()
	if slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "", fmt.Errorf("it is linked dynamically; build it again with CGO_ENABLED=0")
	}
	// The go command's ids have four hashes. A shorter one was set by hand.
	const shortestID = 80
	if note := f.Section(".note.go.buildid"); note != nil && note.Size >= shortestID {
		id, err := io.ReadAll(note.Open())
		return string(id), err
	}
	hash := sha256.New()
	err = program.copyTo(hash)
	return string(hash.Sum(nil)), err
}
