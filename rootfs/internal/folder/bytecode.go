package folder

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
)

// bytecodeName captures the module, the tag and the optimisation level of a file in a __pycache__.
var bytecodeName = lazy.Regexp(`^(.+?)\.((?:cpython-|pypy|graalpy)[^/]*?)(?:\.opt-(\d))?\.pyc$`)

func isBytecode(name string) bool {
	return path.Base(path.Dir(name)) == "__pycache__" && bytecodeName().MatchString(path.Base(name))
}

// A compiledModule is a file that Python may run in the place of a source.
type compiledModule struct {
	name, source string
	level        string // of optimisation
}

// compiledModules returns those of names that Python may load, by the tag of the Python that would.
func compiledModules(tree fs.FS, names []string) map[string][]compiledModule {
	byTag := map[string][]compiledModule{}
	for _, name := range names {
		parts := bytecodeName().FindStringSubmatch(path.Base(name))
		m := compiledModule{name: name, source: path.Join(name, "../..", parts[1]+".py"), level: "0" + parts[3]}
		if tag := parts[2]; !strings.Contains(tag, "-pytest-") && m.mayBeLoaded(tree) {
			byTag[tag] = append(byTag[tag], m)
		}
	}
	return byTag
}

// mayBeLoaded reports whether the module has a source, and is not for one of another size.
// The source's time is not compared, since a copy of the folder may have the recorded one.
func (m compiledModule) mayBeLoaded(tree fs.FS) bool {
	source, err := fs.Stat(tree, m.source)
	if err != nil {
		return false
	}
	if !part.IsFile(tree, m.name) {
		return true // a link that leads out, say
	}
	// The header is a magic number, flags that are 0 unless it holds a hash, a time and a size.
	header, _ := part.ReadHead(tree, m.name, 16)
	order := binary.LittleEndian
	return len(header) == 16 && (order.Uint32(header[4:]) != 0 || order.Uint32(header[12:]) == uint32(source.Size()))
}

// compareBytecode lists, in the file "foreign", each N whose N.pyc is not what N.py compiles to.
// Its arguments are their levels of optimisation. It runs neither file.
//
//go:embed compare_bytecode.py
var compareBytecode string

var errNoSuchPython = errors.New("this host has no such Python")

// foreignBytecode returns the first of the modules that is not compiled from its source, or "".
// Reading bytecode is not safe, so the Python of their tag does it in a cell.
func foreignBytecode(
	ctx context.Context, cells *hostbase.Cells, tree fs.FS, tag string, modules []compiledModule,
) (string, error) {
	minor, isCPython := strings.CutPrefix(tag, "cpython-3")
	if _, err := strconv.Atoi(minor); err != nil || !isCPython || !cells.HasRuntime(ctx, hostbase.Python, "~3."+minor) {
		return "", errNoSuchPython
	}
	cells.Needs.AddLanguage(hostbase.Python, "", "~3."+minor)

	t := hostbase.Task{Tools: hostbase.Tools{Language: hostbase.Python}, Input: part.NewFileSet()}
	t.Launch = part.Launch{Dir: part.AppDir, Argv: []string{"/usr/bin/python3", "-I", "-S", "-c", compareBytecode}}
	var used part.Usage
	for n, m := range modules {
		for ending, name := range map[string]string{".py": m.source, ".pyc": m.name} {
			info, err := fs.Stat(tree, name)
			if err != nil || !info.Mode().IsRegular() || used.Add(info) != nil {
				return m.name, nil
			}
			t.Input.Add(fmt.Sprint(n, ending), part.RegularFile(info, func() (io.ReadCloser, error) { return tree.Open(name) }))
		}
		t.Launch.Argv = append(t.Launch.Argv, m.level)
	}
	out, err := cells.Run(ctx, t)
	if errors.As(err, new(*part.StepError)) {
		return modules[0].name, nil // sound bytecode does not crash its reader
	}
	if err != nil {
		return "", fmt.Errorf("compare Python's compiled files with their sources: %w", err)
	}
	first, _, _ := strings.Cut(string(out.Read("/foreign")), "\n")
	if first == "" && out.Has("/foreign") {
		return "", nil
	}
	n, _ := strconv.Atoi(first) // an answer that is no number counts against the first module
	return modules[min(max(n, 0), len(modules)-1)].name, nil
}
