package rootfs

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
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
func (j *job) compilers(ctx context.Context) (Part, error) {
	_, triplet := hostMachine()
	var programs []string
	for _, name := range slices.Concat(compilerDrivers, []string{triplet + "-gcc", triplet + "-g++"}, compilerHelpers) {
		if _, err := os.Stat("/usr/bin/" + name); err == nil {
			programs = append(programs, "/usr/bin/"+name)
		}
	}
	if !slices.Contains(programs, "/usr/bin/gcc") || !slices.Contains(programs, "/usr/bin/make") {
		j.note("the host has no gcc or no make, so nothing written in C could be built")
	}
	key := []string{stamp(programs...), stamp("/etc/ld.so.cache", "/usr/include")}
	return j.image.part(ctx, j.Cache, compilersRole, "the C and C++ compilers", key, func() (fileSet, error) {
		j.progress("copying the C and C++ compilers")
		a := newAssembly(newFileSet("/usr/lib", "/bin"))
		for _, link := range []string{"/lib", "/lib64"} {
			a.files.addLink(link, "usr/lib")
		}
		a.files.addLink("/usr/lib64", "lib")
		if !slices.Contains(programs, "/usr/bin/gcc") {
			return a.files, nil
		}
		return a.files, a.addCompilers(ctx, programs)
	})
}

func (a *assembly) addCompilers(ctx context.Context, programs []string) error {
	root := compilersRole.mount
	for _, host := range programs {
		if err := a.addFile(host, host, relocation{}); err != nil {
			return err
		}
		name, option := path.Base(host), ""
		if !slices.Contains(compilerHelpers, name) {
			option = "--sysroot=" + root
		}
		a.files.addData("/bin/"+name, fmt.Appendf(nil, "#!/bin/sh\nLD_LIBRARY_PATH=%s exec %s %s \"$@\"\n", root+libraryDir, root+host, option))
	}

	trees := map[string][]string{"/usr/include": {"node", "nodejs", "python*", "llvm*", "boost", "X11"}}
	for _, question := range []string{"-print-libgcc-file-name", "-print-prog-name=cc1"} {
		answer, err := runHost(ctx, hostEnvironment("GCC_", "COMPILER_PATH="), "/usr/bin/gcc", question)
		if err != nil {
			return err
		}
		if dir := filepath.Dir(strings.TrimSpace(string(answer))); strings.HasPrefix(dir, "/usr/") {
			trees[dir] = []string{"lto1", "f951", "gnat1", "go1", "plugin", "32", "x32", "lib*san*", "libgfortran*"}
		}
	}
	for dir, skip := range trees {
		if err := a.addTree(dir, cellPath(dir), relocation{}, skip); err != nil {
			return err
		}
	}
	for _, dir := range standardFolders() {
		entries, _ := os.ReadDir(dir) // no system has all of them
		for _, e := range entries {
			host := filepath.Join(dir, e.Name())
			if _, err := os.Stat(host); err != nil || !matchesAny(linkerInputs, e.Name()) || a.files.has(cellPath(host)) || isForeignObject(host) {
				continue
			}
			f, err := hostFile(host)
			if err != nil {
				return err
			}
			a.files.add(cellPath(host), f)
		}
	}
	return nil
}

// isForeignObject reports whether a host's file is for another processor, as 32-bit libraries are.
func isForeignObject(host string) bool {
	if head, _ := readHostHead(host); !strings.HasPrefix(string(head), elfMagic) {
		return false
	}
	_, err := readHostObject(host)
	return err != nil
}
