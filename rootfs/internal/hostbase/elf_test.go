package hostbase

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/rootfs/internal/part"
)

// sampleObject returns an executable for this host with more sections, each named by all of name.
func sampleObject(t testing.TB, more int, name string) []byte {
	const loader, table = "/lib/ld.so\x00", "\x00liba.so\x00$ORIGIN:/opt/lib\x00"
	file := make([]byte, 64+56)
	put := func(data any) (offset, size uint64) {
		start := len(file)
		var err error
		if file, err = binary.Append(file, binary.LittleEndian, data); err != nil {
			t.Fatal(err)
		}
		return uint64(start), uint64(len(file) - start)
	}
	section := func(kind elf.SectionType, data any) elf.Section64 {
		offset, size := put(data)
		return elf.Section64{Type: uint32(kind), Off: offset, Size: size, Link: 1}
	}
	interpreter := elf.Prog64{Type: uint32(elf.PT_INTERP)}
	interpreter.Off, interpreter.Filesz = put([]byte(loader))
	sections := append([]elf.Section64{
		{},
		section(elf.SHT_STRTAB, []byte(table)),
		section(elf.SHT_DYNAMIC, []elf.Dyn64{{Tag: int64(elf.DT_NEEDED), Val: 1}, {Tag: int64(elf.DT_RUNPATH), Val: 9}}),
		section(elf.SHT_STRTAB, []byte(name+"\x00")),
	}, make([]elf.Section64, more)...)
	machine, _ := hostMachine()
	header := elf.Header64{
		Type: uint16(elf.ET_DYN), Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1,
		Shentsize: 64, Shnum: uint16(len(sections)), Shstrndx: 3,
	}
	copy(header.Ident[:], part.ELFMagic+"\x02\x01\x01")
	header.Shoff, _ = put(sections)
	end, _ := put(header)
	put(interpreter)
	copy(file, file[end:])
	return file[:end]
}

func TestSectionNamesAreNotRead(t *testing.T) {
	file := sampleObject(t, 1000, strings.Repeat("n", 64<<10))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := readObject(bytes.NewReader(file))
	runtime.ReadMemStats(&after)
	want := Object{"/lib/ld.so", []string{"liba.so"}, []string{"$ORIGIN", "/opt/lib"}}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Object{})); diff != "" || err != nil {
		t.Error(err, diff)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20 {
		t.Errorf("a file of %d bytes took %d to read", len(file), used)
	}
}

func TestObjectsThatAreRefused(t *testing.T) {
	sample := sampleObject(t, 0, "")
	const stringFlags = -3*64 + 8 // from the end
	for _, c := range []struct {
		at    int
		value byte
		want  string
	}{
		{elf.EI_CLASS, byte(elf.ELFCLASS32), "64-bit"},
		{elf.EI_DATA, byte(elf.ELFDATA2MSB), "little-endian"},
		{18, byte(elf.EM_S390), "built for EM_S390"},
		{60, 0, "too many sections"},
		{len(sample) + stringFlags + 1, byte(elf.SHF_COMPRESSED >> 8), "dynamic section"},
	} {
		file := slices.Clone(sample)
		file[c.at] = c.value
		if _, err := readObject(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %d at %d got %v, want %q", c.value, c.at, err, c.want)
		}
	}
}

// Only a file for this host is read, and each name that it gives is in the file.
func FuzzObject(f *testing.F) {
	f.Add(sampleObject(f, 0, ".dynamic"))
	f.Add(sampleObject(f, 2, ".zdebug"))
	f.Add([]byte(part.ELFMagic))
	machine, _ := hostMachine()
	f.Fuzz(func(t *testing.T, file []byte) {
		o, err := readObject(bytes.NewReader(file))
		if err != nil {
			return
		}
		if !bytes.HasPrefix(file, []byte(part.ELFMagic+"\x02\x01")) || elf.Machine(binary.LittleEndian.Uint16(file[18:])) != machine {
			t.Errorf("it read a file that starts with %q", file[:20])
		}
		file = slices.Concat(file[:sectionNamesField], []byte{0, 0}, file[sectionNamesField+2:])
		for _, name := range slices.Concat(o.Needed, o.search, []string{o.Loader}) {
			if !bytes.Contains(file, []byte(name)) {
				t.Errorf("%q is not in the file", name)
			}
		}
	})
}
