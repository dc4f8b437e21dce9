package rootfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// utilities are the programs of every base, where the host has them.
func utilities() []string {
	return strings.Fields(`sh bash dash
		[ arch base32 base64 basename cat chgrp chmod chown cksum comm cp csplit cut date dd df dir
		dirname du echo env expand expr factor false fmt fold groups head id install join link ln
		logname ls md5sum mkdir mkfifo mktemp mv nice nl nohup nproc numfmt od paste printenv printf
		pwd readlink realpath rm rmdir seq sha1sum sha256sum sha512sum shuf sleep sort split stat
		stty sum sync tac tail tee test timeout touch tr true truncate tty uname unexpand uniq unlink
		wc whoami yes coreutils
		awk cmp diff egrep fgrep find getconf getent grep gunzip gzip hostname kill ps sed tar which xargs zcat`)
}

// commonLibraries are in every base, where the host has them: those that the C
// library loads late, and those that wheels, addons and .NET take for granted.
var commonLibraries = []string{
	"libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "libutil.so.1", "libresolv.so.2",
	"libnss_files.so.2", "libnss_dns.so.2", "libgcc_s.so.1", "libstdc++.so.6", "libatomic.so.1", "libz.so.1",
	"libssl.so.3", "libcrypto.so.3",
}

// dataFolders are copied where the host has them.
var dataFolders = []string{"/usr/share/zoneinfo", "/usr/lib/locale/C.utf8", "/usr/lib/locale/C.UTF-8"}

// base returns the base of the server's cell.
func (j *job) base(ctx context.Context) (Part, error) {
	if j.given != nil {
		return j.given.part, nil
	}
	return j.hostBase(ctx, &j.needs)
}

// usesMusl reports whether the base has musl for its C library.
func (j *job) usesMusl() bool {
	root := os.DirFS("/")
	if j.given != nil {
		root = j.given.files
	}
	musl, _ := fs.Glob(root, "lib/ld-musl-*") // fails only on a bad pattern
	glibc, _ := fs.Glob(root, "lib*/ld-linux-*")
	return len(musl) > 0 && len(glibc) == 0
}

// hostBase returns a base, made of the host's files, that meets the needs.
func (j *job) hostBase(ctx context.Context, n *needs) (Part, error) {
	tools := hostUtilities()
	libraries := slices.Concat(commonLibraries, slices.Sorted(slices.Values(n.libraries)))
	// Installing any system library rewrites ld.so.cache.
	key := []string{stamp("/etc/ld.so.cache"), stamp(tools...), stamp(dataFolders...), stamp(n.programs...), strings.Join(libraries, " ")}
	contents := []string{"sh"}
	interpreters := map[*language]*interpreter{}
	for _, l := range languages {
		if n.runtimes[l] == nil {
			continue
		}
		i, err := n.interpreter(ctx, j.Cache, l)
		if err != nil {
			return Part{}, err
		}
		interpreters[l] = i
		key, contents = append(key, string(i.Stamp)), append(contents, l.program+" "+i.Version)
	}
	for _, program := range n.programs {
		contents = append(contents, path.Base(program))
	}

	label := "a base with " + strings.Join(contents, ", ")
	return j.image.part(ctx, j.Cache, baseRole, label, key, func() (fileSet, error) {
		j.progress("assembling %s", label)
		a := newAssembly(skeleton())
		err := a.addSystem(tools, libraries)
		for _, l := range languages {
			if i := interpreters[l]; i != nil && err == nil {
				err = l.add(a, i)
			}
		}
		for _, program := range n.programs {
			if err == nil {
				err = a.addProgram(ctx, program)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("assemble %s: %w", label, err)
		}
		return a.files, nil
	})
}

// hostUtilities returns the paths of the utilities that the system itself has.
func hostUtilities() []string {
	var found []string
	for _, name := range utilities() {
		for _, dir := range []string{"/usr/bin/", "/bin/", "/run/current-system/sw/bin/"} {
			if _, err := os.Stat(dir + name); err == nil {
				found = append(found, dir+name)
				break
			}
		}
	}
	return found
}

func (a *assembly) addSystem(tools, libraries []string) error {
	for _, host := range tools {
		if err := a.addFile(host, "/usr/bin/"+path.Base(host), relocation{}); err != nil {
			return err
		}
	}
	if !a.files.has("/usr/bin/sh") {
		return errors.New("the host has no /bin/sh")
	}
	for _, name := range libraries {
		if host := standardLibrary(name); host != "" {
			if err := a.addFile(host, path.Join(libraryDir, name), relocation{}); err != nil {
				return err
			}
		}
	}
	for _, dir := range dataFolders {
		if _, err := os.Stat(dir); err != nil {
			continue
		}
		// localtime is the host's zone, and the other two repeat all zones.
		if err := a.addTree(dir, dir, relocation{}, []string{"localtime", "posix", "right"}); err != nil {
			return err
		}
	}
	return nil
}
