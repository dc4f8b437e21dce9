package rootfs

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// An object is what the loader reads in an executable or library.
type object struct {
	loader string
	needed []string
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
func readObject(r io.ReaderAt) (o object, err error) {
	defer func() { // debug/elf does not promise to survive a hostile file
		if p := recover(); p != nil {
			err = fmt.Errorf("it is a malformed ELF file: %v", p)
		}
	}()
	f, err := elf.NewFile(r)
	if err != nil {
		return o, fmt.Errorf("it is a malformed ELF file: %w", err)
	}
	if machine, _ := hostMachine(); f.Machine != machine || f.Class != elf.ELFCLASS64 {
		return o, fmt.Errorf("it is built for %v, and this host is %v", f.Machine, machine)
	}
	for _, p := range f.Progs {
		if p.Type == elf.PT_INTERP {
			name, err := io.ReadAll(io.LimitReader(p.Open(), 4096))
			if err != nil {
				return o, err
			}
			o.loader = string(bytes.TrimRight(name, "\x00"))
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
	o.needed, err = f.DynString(elf.DT_NEEDED)
	return o, err
}

// checkDynamicSize bounds what DynString allocates: at worst a copy of the string
// table for each name in the dynamic section.
func checkDynamicSize(f *elf.File) error {
	const maxSection, maxNames = 64 << 10, 1 << 30
	dynamic := f.SectionByType(elf.SHT_DYNAMIC)
	if dynamic == nil {
		return nil
	}
	if dynamic.Size <= maxSection && int(dynamic.Link) < len(f.Sections) {
		names := 1
		for _, tag := range []elf.DynTag{elf.DT_NEEDED, elf.DT_RUNPATH, elf.DT_RPATH} {
			values, _ := f.DynValue(tag) // DynString reports the same errors
			names += len(values)
		}
		if f.Sections[dynamic.Link].Size <= uint64(maxNames/names) {
			return nil
		}
	}
	return fmt.Errorf("its dynamic section is malformed or too large")
}

func readHostObject(name string) (object, error) {
	f, err := os.Open(name)
	if err != nil {
		return object{}, err
	}
	defer func() { _ = f.Close() }()
	return readObject(f)
}

func readTargetObject(files *partFiles, name string) (object, error) {
	content, err := files.section(name)
	if err != nil {
		return object{}, err
	}
	return readObject(content)
}

// standardFolders are those that the loader searches unasked.
func standardFolders() []string {
	_, triplet := hostMachine()
	return []string{"/lib/" + triplet, "/usr/lib/" + triplet, "/lib64", "/usr/lib64", "/lib", "/usr/lib"}
}

// standardLibrary returns the host's path of a library that a target may ask
// for, or "": a shared object in a standard folder that every user can read.
func standardLibrary(name string) string {
	if strings.ContainsAny(name, `/\`) || !isLibraryName(name) {
		return ""
	}
	for _, dir := range standardFolders() {
		host := filepath.Join(dir, name)
		if info, err := os.Stat(host); err == nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 {
			if _, err := readHostObject(host); err == nil {
				return host
			}
		}
	}
	return ""
}

// configuredFolders returns the folders that an ld.so.conf lists or includes.
func configuredFolders(conf string, depth int) []string {
	content, _ := os.ReadFile(conf) // not every C library has one
	var dirs []string
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 1 && filepath.IsAbs(words[0]) {
			dirs = append(dirs, words[0])
		}
		if len(words) < 2 || words[0] != "include" || depth == 0 {
			continue
		}
		for _, pattern := range words[1:] {
			if !filepath.IsAbs(pattern) {
				pattern = filepath.Join(filepath.Dir(conf), pattern)
			}
			included, _ := filepath.Glob(pattern)
			for _, name := range included {
				dirs = append(dirs, configuredFolders(name, depth-1)...)
			}
		}
	}
	return dirs
}
