package hostbase

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"proofcell/rootfs/internal/part"
)

// An Object is what the loader reads in an executable or library.
type Object struct {
	Loader string
	Needed []string
	search []string // from RUNPATH and RPATH
}

// hostMachine returns the host's processor as ELF and as Debian's folders name it.
func hostMachine() (elf.Machine, string) {
	if runtime.GOARCH == "arm64" {
		return elf.EM_AARCH64, "aarch64-linux-gnu"
	}
	return elf.EM_X86_64, "x86_64-linux-gnu"
}

// readObject fails for a file that this host could not load.
func readObject(r io.ReaderAt) (o Object, err error) {
	defer func() { // debug/elf does not promise to survive a hostile file
		if p := recover(); p != nil {
			err = fmt.Errorf("it is a malformed ELF file: %v", p)
		}
	}()
	if err := checkHeader(r); err != nil {
		return o, err
	}
	f, err := elf.NewFile(withoutSectionNames{r})
	if err != nil {
		return o, fmt.Errorf("it is a malformed ELF file: %w", err)
	}
	for _, p := range f.Progs {
		if p.Type == elf.PT_INTERP {
			name, err := io.ReadAll(io.LimitReader(p.Open(), 4096))
			if err != nil {
				return o, err
			}
			o.Loader = string(bytes.TrimRight(name, "\x00"))
		}
	}
	if err := checkDynamicSize(f); err != nil {
		return o, err
	}
	for _, tag := range []elf.DynTag{elf.DT_RUNPATH, elf.DT_RPATH} {
		lists, err := f.DynString(tag)
		if err != nil {
			return o, err
		}
		for _, list := range lists {
			o.search = append(o.search, strings.Split(list, ":")...)
		}
	}
	o.Needed, err = f.DynString(elf.DT_NEEDED)
	return o, err
}

// checkHeader fails for another processor's file, and for one with more sections than a header can count.
func checkHeader(r io.ReaderAt) error {
	var h elf.Header64
	err := binary.Read(io.NewSectionReader(r, 0, int64(binary.Size(h))), binary.LittleEndian, &h)
	switch machine, _ := hostMachine(); {
	case err != nil:
		return fmt.Errorf("it is a malformed ELF file: %w", err)
	case elf.Class(h.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(h.Ident[elf.EI_DATA]) != elf.ELFDATA2LSB:
		return fmt.Errorf("it is not built for a 64-bit, little-endian processor, and this host is %v", machine)
	case elf.Machine(h.Machine) != machine:
		return fmt.Errorf("it is built for %v, and this host is %v", elf.Machine(h.Machine), machine)
	case h.Shoff != 0 && h.Shnum == 0:
		return errors.New("it has too many sections")
	}
	return nil
}

// sectionNamesField is the offset of the two bytes that say which section holds the names of all.
const sectionNamesField = 62

// withoutSectionNames is a file whose header says that its sections have no names. debug/elf
// would inflate their table and copy a name for each, so that a few megabytes could fill any memory.
type withoutSectionNames struct{ io.ReaderAt }

func (w withoutSectionNames) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	for at := max(offset, sectionNamesField); at < min(offset+int64(n), sectionNamesField+2); at++ {
		p[at-offset] = 0
	}
	return n, err
}

// checkDynamicSize bounds what DynString allocates: at worst a copy of the string
// table for each name in the dynamic section.
func checkDynamicSize(f *elf.File) error {
	const maxSection, maxNames = 64 << 10, 1 << 30
	dynamic := f.SectionByType(elf.SHT_DYNAMIC)
	if dynamic == nil {
		return nil
	}
	inBounds := dynamic.Size <= maxSection && int(dynamic.Link) < len(f.Sections)
	if inBounds && (dynamic.Flags|f.Sections[dynamic.Link].Flags)&elf.SHF_COMPRESSED == 0 {
		names := 1
		for _, tag := range []elf.DynTag{elf.DT_NEEDED, elf.DT_RUNPATH, elf.DT_RPATH} {
			values, _ := f.DynValue(tag) // DynString reports the same errors
			names += len(values)
		}
		if f.Sections[dynamic.Link].Size <= uint64(maxNames/names) {
			return nil
		}
	}
	return errors.New("its dynamic section is malformed or too large")
}

// ReadHostObject reads an executable or library of the host's own.
func ReadHostObject(name string) (Object, error) {
	f, err := os.Open(name)
	if err != nil {
		return Object{}, err
	}
	defer func() { _ = f.Close() }()
	return readObject(f)
}

func readTargetObject(files *part.Files, name string) (Object, error) {
	content, err := files.Section(name)
	if err != nil {
		return Object{}, err
	}
	return readObject(content)
}
