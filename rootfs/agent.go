package rootfs

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"slices"

	"proofcell/internal/cache"
	"proofcell/rootfs/internal/part"
)

// maxParts is how many mount points the agent part has under /parts.
const maxParts = 8

// Agent returns an image whose one part holds the static executable exe as
// /init, and the folders that the agent mounts on.
func Agent(ctx context.Context, store *cache.Store, exe string) (*Image, error) {
	program, err := part.HostFile(exe)
	if err != nil {
		return nil, fmt.Errorf("read the agent: %w", err)
	}
	program.Mode = part.ModeProgram
	id, err := identify(exe, program)
	if err != nil {
		return nil, fmt.Errorf("use %s as the agent: %w", exe, err)
	}

	image := &Image{store: &part.Store{Cache: store}}
	key := []string{id, fmt.Sprint(program.Size)}
	stored, err := image.store.Part(ctx, part.AgentRole, "the agent", key, func() (part.FileSet, error) {
		files := part.NewFileSet("/proc", "/dev", "/sys", "/mnt", "/tmp")
		for i := range maxParts {
			files.Add(fmt.Sprint("/parts/", i), part.File{Mode: part.ModeFolder})
		}
		files.Add("/init", program)
		// gVisor's packages read this as they start, which in a microVM is before /proc is mounted.
		files.AddData("/proc/sys/vm/mmap_min_addr", []byte("65536\n"))
		return files, nil
	})
	if err != nil {
		_ = image.Close()
		return nil, err
	}
	image.Parts = []Part{stored}
	return image, nil
}

// identify returns a static executable's Go build id, or else its hash.
func identify(exe string, program part.File) (string, error) {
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
	err = program.CopyTo(hash)
	return string(hash.Sum(nil)), err
}
