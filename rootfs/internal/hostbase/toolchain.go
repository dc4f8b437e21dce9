package hostbase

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

	"proofcell/rootfs/internal/part"
)

// Tools are what a build step needs beyond a shell.
type Tools struct {
	Language *Language // its runtime and package client
	Native   bool      // what compiles the language's extensions
	Git      bool
	given    bool // the user's base, even with no language
	// Toolchain, if set, is put on PATH. It takes the place of the part that holds the language's package client.
	Toolchain *part.Part
}

// equip returns the parts of a build's cell, and the variables that go with them.
func (c *Cells) equip(ctx context.Context, t Tools, watched bool) (parts []part.Part, env []string, err error) {
	dirs := SystemPath
	base, err := c.buildBase(ctx, t, watched)
	if err != nil {
		return nil, nil, err
	}
	if c.Given != nil && t.Language != nil {
		env, dirs = c.Given.Environment(), c.Given.Path()
	}
	parts = []part.Part{base}
	add := func(part part.Part, failure error) {
		if err == nil {
			err = failure
		}
		parts, dirs = append(parts, part), slices.Concat(dirs, []string{part.Mount + "/bin"})
	}
	if t.Toolchain != nil {
		add(*t.Toolchain, nil)
	}
	if t.Language != nil {
		r, failure := c.Runtime(ctx, t.Language)
		if failure != nil {
			return nil, nil, failure
		}
		i, failure := c.ClientOf(ctx, t.Language, r)
		if failure != nil {
			return nil, nil, failure
		}
		if t.Toolchain == nil {
			add(c.ClientToolchain(ctx, t.Language, i))
		}
		// A base of the user's own has to bring its compilers: the host's would not fit its libraries.
		headers := path.Dir(path.Dir(r.Program))
		if t.Native && c.Given == nil {
			add(c.compilers(ctx))
			add(c.headers(ctx, t.Language, i))
			headers = part.HeadersRole.Mount
			env = append(env, "CPATH="+path.Join(headers, t.Language.headers(i)))
		}
		// Debugging information would hold the names of temporary folders.
		const maxJobs = 4
		jobs := fmt.Sprint(min(runtime.NumCPU(), maxJobs))
		env = append(env, "npm_config_nodedir="+headers, "JOBS="+jobs, "MAKEFLAGS=-j"+jobs, "CFLAGS=-O2 -g0", "CXXFLAGS=-O2 -g0")
	}
	return parts, append(env, "PATH="+strings.Join(dirs, ":"), fmt.Sprint("SOURCE_DATE_EPOCH=", part.FileTime)), err
}

// buildBase returns the base of a build's cell. It is the server's own where that
// is enough, so that no other has to be assembled.
func (c *Cells) buildBase(ctx context.Context, t Tools, watched bool) (part.Part, error) {
	if c.Given != nil && (t.Language != nil || t.given) {
		return c.Given.Part, nil
	}
	var n needs
	if t.Language != nil {
		n = c.Needs.clone()
	}
	if !watched {
		n.programs = nil // with git, a client would run the code of a repository in the target
	}
	if t.Native && len(Python.Candidates()) > 0 { // node-gyp is written in it
		n.AddLanguage(Python, "", "")
	}
	if t.Git {
		if err := n.AddProgram("git"); err != nil {
			return part.Part{}, errors.New("the target needs git, and the host has none; install it")
		}
	}
	return c.hostBase(ctx, &n)
}

// ClientToolchain returns the part that holds an interpreter's package client.
func (c *Cells) ClientToolchain(ctx context.Context, l *Language, i *Interpreter) (part.Part, error) {
	host, name, err := l.client(i)
	if err != nil {
		return part.Part{}, err
	}
	key := []string{part.Stamp(host, filepath.Join(host, "package.json"), filepath.Join(host, "__init__.py"))}
	return c.Store.Part(ctx, part.ToolchainRole, fmt.Sprintf("%s for %s %s", path.Base(name), l.Program, i.Version), key, func() (part.FileSet, error) {
		a := NewAssembly(part.NewFileSet())
		moved := relocate(i.Prefix, part.ToolchainDir)
		var err error
		switch {
		case name == PipWheel:
			err = a.addFile(host, "/"+name, Relocation{})
		case filepath.Base(filepath.Dir(host)) == "nodejs": // Debian keeps npm's modules beside it
			err = a.AddTree(filepath.Dir(host), "/"+path.Dir(name), moved, []string{"npm/npmrc"})
		default:
			err = a.AddTree(host, "/"+name, moved, []string{"npmrc", ".npmrc", "docs", "man"})
		}
		for _, script := range [][2]string{
			{"npm", NPMScript}, {"npx", "bin/npx-cli.js"},
			{"node-gyp", "../node-gyp/bin/node-gyp.js"}, {"node-gyp", "node_modules/node-gyp/bin/node-gyp.js"},
		} {
			if file := path.Join("/", name, script[1]); a.Files.Has(file) {
				a.Files.AddData("/bin/"+script[0], fmt.Appendf(nil, "#!/bin/sh\nexec node %s \"$@\"\n", part.ToolchainDir+file))
			}
		}
		return a.Files, err
	})
}

// headers returns the part that holds an interpreter's C headers, if the host has them.
func (c *Cells) headers(ctx context.Context, l *Language, i *Interpreter) (part.Part, error) {
	dir := l.headers(i)
	host := filepath.Join(i.Prefix, dir)
	return c.Store.Part(ctx, part.HeadersRole, "the headers of "+l.Program+" "+i.Version, []string{string(i.Stamp), part.Stamp(host)}, func() (part.FileSet, error) {
		a := NewAssembly(part.NewFileSet())
		if _, err := os.Stat(host); err != nil {
			return a.Files, nil
		}
		return a.Files, a.AddTree(host, "/"+dir, relocate(i.Prefix, part.HeadersRole.Mount), []string{"openssl/archs/[^l]*"})
	})
}
