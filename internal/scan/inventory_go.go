package scan

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"io/fs"
	"path"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"proofcell/internal/scan/internal/osv"
)

// Build information starts with a 32-byte header that holds the magic, the size of a
// pointer and flags. Since Go 1.18 the version and the modules follow, each after its length.
const (
	buildMagic   = "\xff Go buildinf:"
	buildHeader  = 32
	buildInline  = 0x2
	moduleFence  = 16 // bytes on each side of the modules
	minGoProgram = 256 << 10
)

func mayBeGoProgram(entry fs.DirEntry) bool {
	if slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".map", ".json", ".md", ".py", ".pyi", ".pyc"}, path.Ext(entry.Name())) {
		return false
	}
	info, err := entry.Info()
	return err == nil && info.Size() >= minGoProgram
}

// readGo adds the modules of a Go program, if the file is one. It searches the file
// as a stream, since debug/buildinfo needs random access and trusts the ELF's sizes.
func (inv *inventory) readGo(ctx context.Context, name string) {
	f, err := inv.tree.files.Open(name)
	if err != nil {
		inv.cut(unreadable, name)
		return
	}
	defer func() { _ = f.Close() }()
	var start [4]byte
	if _, err := io.ReadFull(f, start[:]); err != nil || string(start[:]) != "\x7fELF" {
		return
	}
	in := bufio.NewReaderSize(f, 64<<10)
	for ctx.Err() == nil {
		if inv.read > maxInventoryRead {
			inv.cut("too much to read", name)
			return
		}
		block, err := in.Peek(in.Size())
		if err != nil && err != io.EOF {
			inv.cut(unreadable, name)
		}
		i := bytes.Index(block, []byte(buildMagic))
		if i < 0 && err != nil {
			return
		}
		skip := len(block) - len(buildMagic)
		if i >= 0 {
			skip = i + len(buildMagic)
		}
		inv.read += int64(in.Size())
		_, _ = in.Discard(skip) // it has been peeked at
		if i >= 0 && inv.readBuildInfo(in, name) {
			return
		}
	}
}

// readBuildInfo reads what follows the magic. It returns false if that was only a
// copy of the magic, as in a program that reads build information itself.
func (inv *inventory) readBuildInfo(in *bufio.Reader, name string) bool {
	rest, err := in.Peek(buildHeader - len(buildMagic))
	if err != nil || rest[0] != 4 && rest[0] != 8 || rest[1] > buildInline|1 {
		return false
	}
	if rest[1]&buildInline == 0 {
		inv.cut("a program is from a Go older than 1.18", name)
		return false
	}
	_, _ = in.Discard(len(rest)) // it has been peeked at
	version, modules := inv.readCounted(in), inv.readCounted(in)
	if version == "" {
		return false
	}
	info := &debug.BuildInfo{}
	if len(modules) > 2*moduleFence {
		if info, err = debug.ParseBuildInfo(modules[moduleFence : len(modules)-moduleFence]); err != nil {
			inv.cut("a program's build information is malformed", name)
			return true
		}
	}
	linked := []*pkg{newPackage(osv.Go, "stdlib", goRelease(version), name)}
	linked[0].License = "BSD-3-Clause"
	for _, module := range info.Deps {
		linked = append(linked, goModule(module, name))
	}
	if info.Main.Path != "" {
		main := goModule(&info.Main, name)
		for _, p := range linked {
			main.wants = append(main.wants, p.Name)
		}
		inv.add(main)
	}
	for _, p := range linked {
		inv.add(p)
	}
	return true
}

func (inv *inventory) readCounted(in *bufio.Reader) string {
	size, err := binary.ReadUvarint(in)
	if err != nil || size > maxManifest {
		return ""
	}
	inv.read += int64(size)
	content := make([]byte, size)
	if _, err := io.ReadFull(in, content); err != nil {
		return ""
	}
	return string(content)
}

func goModule(m *debug.Module, program string) *pkg {
	if m.Replace != nil && strings.HasPrefix(m.Replace.Version, "v") {
		m = m.Replace // not a local folder
	}
	return newPackage(osv.Go, m.Path, strings.TrimPrefix(m.Version, "(devel)"), program)
}

// goRelease turns "go1.22rc1" into "v1.22.0-rc.1", the form that advisories are ordered by.
func goRelease(version string) string {
	m := regexp.MustCompile(`^go(\d+\.\d+)(\.\d+)?(?:(rc|beta)(\d+))?`).FindStringSubmatch(version)
	switch {
	case m == nil:
		return ""
	case m[3] != "":
		return "v" + m[1] + ".0-" + m[3] + "." + m[4]
	case m[2] == "":
		return "v" + m[1] + ".0"
	}
	return "v" + m[1] + m[2]
}
