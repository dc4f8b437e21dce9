package rootfs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// tools are what a build step needs beyond a shell.
type tools struct {
	language *language // its runtime and package client
	native   bool      // what compiles the language's extensions
	git      bool
	given    bool // the user's base, even with no language
	golang   *goInstallation
	// toolchain, if set, takes the place of the part that holds the host's package client.
	toolchain *Part
}

// equip returns the parts of a build's cell, and the variables that go with them.
func (j *job) equip(ctx context.Context, t tools, watched bool) (parts []Part, env []string, err error) {
	dirs := systemPath
	base, err := j.buildBase(ctx, t, watched)
	if err != nil {
		return nil, nil, err
	}
	if j.given != nil && t.language != nil {
		env, dirs = j.given.env(), j.given.path()
	}
	parts = []Part{base}
	add := func(part Part, failure error) {
		if err == nil {
			err = failure
		}
		parts, dirs = append(parts, part), slices.Concat(dirs, []string{part.Mount + "/bin"})
	}
	if t.golang != nil {
		add(j.goToolchain(ctx, t.golang))
	}
	if t.language != nil {
		r, failure := j.runtime(ctx, t.language)
		if failure != nil {
			return nil, nil, failure
		}
		i, failure := j.clientOf(ctx, t.language, r)
		if failure != nil {
			return nil, nil, failure
		}
		if t.toolchain != nil {
			add(*t.toolchain, nil)
		} else {
			add(j.clientToolchain(ctx, t.language, i))
		}
		// A base of the user's own has to bring its compilers: the host's would not fit its libraries.
		headers := path.Dir(path.Dir(r.program))
		if t.native && j.given == nil {
			add(j.compilers(ctx))
			add(j.headers(ctx, t.language, i))
			headers = headersRole.mount
			env = append(env, "CPATH="+path.Join(headers, t.language.headers(i)))
		}
		// Debugging information would hold the names of temporary folders.
		const maxJobs = 4
		jobs := fmt.Sprint(min(runtime.NumCPU(), maxJobs))
		env = append(env, "npm_config_nodedir="+headers, "JOBS="+jobs, "MAKEFLAGS=-j"+jobs, "CFLAGS=-O2 -g0", "CXXFLAGS=-O2 -g0")
	}
	return parts, append(env, "PATH="+strings.Join(dirs, ":"), fmt.Sprint("SOURCE_DATE_EPOCH=", fileTime)), err
}

// buildBase returns the base of a build's cell. It is the server's own where that
// is enough, so that no other has to be assembled.
func (j *job) buildBase(ctx context.Context, t tools, watched bool) (Part, error) {
	if j.given != nil && (t.language != nil || t.given) {
		return j.given.part, nil
	}
	var n needs
	if t.language != nil {
		n = j.needs.clone()
	}
	if !watched {
		n.programs = nil // with git, a client would run the code of a repository in the target
	}
	if t.native && len(python.candidates()) > 0 { // node-gyp is written in it
		n.addLanguage(python, "", "")
	}
	if t.git {
		if err := n.addProgram("git"); err != nil {
			return Part{}, errors.New("the target needs git, and the host has none; install it")
		}
	}
	return j.hostBase(ctx, &n)
}

// clientToolchain returns the part that holds an interpreter's package client.
func (j *job) clientToolchain(ctx context.Context, l *language, i *interpreter) (Part, error) {
	host, name, err := l.client(i)
	if err != nil {
		return Part{}, err
	}
	key := []string{stamp(host, filepath.Join(host, "package.json"), filepath.Join(host, "__init__.py"))}
	return j.image.part(ctx, j.Cache, toolchainRole, fmt.Sprintf("%s for %s %s", path.Base(name), l.program, i.Version), key, func() (fileSet, error) {
		a := newAssembly(newFileSet())
		moved := relocate(i.Prefix, toolchainDir)
		var err error
		switch {
		case name == pipWheel:
			err = a.addFile(host, "/"+name, relocation{})
		case filepath.Base(filepath.Dir(host)) == "nodejs": // Debian keeps npm's modules beside it
			err = a.addTree(filepath.Dir(host), "/"+path.Dir(name), moved, []string{"npm/npmrc"})
		default:
			err = a.addTree(host, "/"+name, moved, []string{"npmrc", ".npmrc", "docs", "man"})
		}
		for _, script := range [][2]string{
			{"npm", npmScript}, {"npx", "bin/npx-cli.js"},
			{"node-gyp", "../node-gyp/bin/node-gyp.js"}, {"node-gyp", "node_modules/node-gyp/bin/node-gyp.js"},
		} {
			if file := path.Join("/", name, script[1]); a.files.has(file) {
				a.files.addData("/bin/"+script[0], fmt.Appendf(nil, "#!/bin/sh\nexec node %s \"$@\"\n", toolchainDir+file))
			}
		}
		return a.files, err
	})
}

// headers returns the part that holds an interpreter's C headers, if the host has them.
func (j *job) headers(ctx context.Context, l *language, i *interpreter) (Part, error) {
	dir := l.headers(i)
	host := filepath.Join(i.Prefix, dir)
	return j.image.part(ctx, j.Cache, headersRole, "the headers of "+l.program+" "+i.Version, []string{string(i.Stamp), stamp(host)}, func() (fileSet, error) {
		a := newAssembly(newFileSet())
		if _, err := os.Stat(host); err != nil {
			return a.files, nil
		}
		return a.files, a.addTree(host, "/"+dir, relocate(i.Prefix, headersRole.mount), []string{"openssl/archs/[^l]*"})
	})
}
