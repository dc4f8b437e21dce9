package hostbase

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/rootfs/internal/part"
)

// The system's programs that compile C and C++. Drivers are told where the headers and libraries are.
var (
	compilerDrivers = []string{"gcc", "g++", "cc", "c++"}
	compilerHelpers = []string{"as", "ld", "ld.bfd", "ar", "nm", "ranlib", "readelf", "objcopy", "objdump", "strip", "make"}
)

// linkerInputs match what a program is linked with in the standard folders. All
// that they load is in every base.
var linkerInputs = []string{
	"*crt[1in].o", "ld-linux*", "libc.so*", "libc_nonshared.a", "libm.so*", "libmvec*.so*", "libgcc_s.so*", "libstdc++.so.?",
	"libpthread.*", "libdl.*", "librt.*", "libutil.*", "libresolv.so", "libz.so",
}

// compilers returns the part that holds the host's gcc and make, as a root of
// their own. It is empty if the host has none.
func (c *Cells) compilers(ctx context.Context) (part.Part, error) {
	_, triplet := hostMachine()
	var programs []string
	for _, name := range slices.Concat(compilerDrivers, []string{triplet + "-gcc", triplet + "-g++"}, compilerHelpers) {
		if _, err := os.Stat("/usr/bin/" + name); err == nil {
			programs = append(programs, "/usr/bin/"+name)
		}
	}
	if !slices.Contains(programs, "/usr/bin/gcc") || !slices.Contains(programs, "/usr/bin/make") {
		c.Log.Note("the host has no gcc or no make, so nothing written in C could be built")
	}
	key := []string{part.Stamp(programs...), part.Stamp("/etc/ld.so.cache", "/usr/include")}
	return c.Store.Part(ctx, part.CompilersRole, "the C and C++ compilers", key, func() (part.FileSet, error) {
		c.Log.Progress("copying the C and C++ compilers")
		a := NewAssembly(part.NewFileSet("/usr/lib", "/bin"))
		for _, link := range []string{"/lib", "/lib64"} {
			a.Files.AddLink(link, "usr/lib")
		}
		a.Files.AddLink("/usr/lib64", "lib")
		if !slices.Contains(programs, "/usr/bin/gcc") {
			return a.Files, nil
		}
		return a.Files, a.addCompilers(ctx, programs)
	})
}

func (a *Assembly) addCompilers(ctx context.Context, programs []string) error {
	root := part.CompilersRole.Mount
	for _, host := range programs {
		if err := a.addFile(host, host, Relocation{}); err != nil {
			return err
		}
		name := path.Base(host)
		var option string
		if !slices.Contains(compilerHelpers, name) {
			option = "--sysroot=" + root
		}
		const wrapper = "#!/bin/sh\nLD_LIBRARY_PATH=%s exec %s %s \"$@\"\n"
		a.Files.AddData("/bin/"+name, fmt.Appendf(nil, wrapper, root+libraryDir, root+host, option))
	}

	trees := map[string][]string{"/usr/include": {"node", "nodejs", "python*", "llvm*", "boost", "X11"}}
	for _, question := range []string{"-print-libgcc-file-name", "-print-prog-name=cc1"} {
		answer, err := RunHost(ctx, HostEnvironment("GCC_", "COMPILER_PATH="), "/usr/bin/gcc", question)
		if err != nil {
			return err
		}
		if dir := filepath.Dir(strings.TrimSpace(string(answer))); strings.HasPrefix(dir, "/usr/") {
			trees[dir] = []string{"lto1", "f951", "gnat1", "go1", "plugin", "32", "x32", "lib*san*", "libgfortran*"}
		}
	}
	for dir, skip := range trees {
		if err := a.AddTree(dir, cellPath(dir), Relocation{}, skip); err != nil {
			return err
		}
	}
	for _, dir := range standardFolders() {
		entries, _ := os.ReadDir(dir) // no system has all of them
		for _, e := range entries {
			host := filepath.Join(dir, e.Name())
			if !part.MatchesAny(linkerInputs, e.Name()) || a.Files.Has(cellPath(host)) {
				continue
			}
			if _, err := os.Stat(host); err != nil || isForeignObject(host) {
				continue
			}
			f, err := part.HostFile(host)
			if err != nil {
				return err
			}
			a.Files.Add(cellPath(host), f)
		}
	}
	return nil
}

// isForeignObject reports whether a host's file is for another processor, as 32-bit libraries are.
func isForeignObject(host string) bool {
	if head, _ := ReadHostHead(host); !strings.HasPrefix(string(head), part.ELFMagic) {
		return false
	}
	_, err := ReadHostObject(host)
	return err != nil
}
