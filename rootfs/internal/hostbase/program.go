package hostbase

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// addProgram copies a program that the user asked for, and puts it on the cell's PATH.
func (a *Assembly) addProgram(ctx context.Context, program string) error {
	real, err := filepath.EvalSymlinks(program)
	if err != nil {
		return err
	}
	name := filepath.Base(program)
	onPath := "/usr/bin/" + name
	own := "/opt/" + name
	var moved Relocation
	if dir := filepath.Dir(real); filepath.Base(dir) == "bin" {
		moved = relocate(filepath.Dir(dir), own)
	}

	// A system's program keeps its place, and any other gets a prefix of its own.
	cell := own + "/bin/" + filepath.Base(real)
	if dir, inPackage := nodePackageOf(real); inPackage {
		cell = own + strings.TrimPrefix(real, dir)
		err = a.AddTree(dir, own, Relocation{}, []string{"npmrc", ".npmrc"})
	} else {
		if strings.HasPrefix(cellPath(real), "/usr/") {
			cell = cellPath(real)
			moved = Relocation{}
		}
		err = a.addFile(real, cell, moved)
	}
	if err != nil {
		return err
	}
	// A utility that is already a link to this program stays one.
	if cell != onPath && a.Files[cell].Link != name {
		a.Files.AddLink(onPath, cell)
	}

	head, err := ReadHostHead(real)
	if err != nil {
		return err
	}
	if words := Shebang(head); len(words) > 0 && path.IsAbs(words[0]) {
		a.linkInterpreter(words[0], moved)
	}
	if name == "git" {
		return a.addGitFiles(ctx, program, real, moved)
	}
	return nil
}

// nodePackageOf returns the folder of the installed Node package that holds a file.
func nodePackageOf(name string) (string, bool) {
	for dir := filepath.Dir(name); strings.Contains(dir, "/node_modules/"); dir = filepath.Dir(dir) {
		if parent := filepath.Base(filepath.Dir(dir)); parent == "node_modules" || strings.HasPrefix(parent, "@") {
			return dir, true
		}
	}
	return "", false
}

// linkInterpreter makes the path in a script's first line lead to the cell's
// program of that name.
func (a *Assembly) linkInterpreter(host string, moved Relocation) {
	onPath := "/usr/bin/" + path.Base(host)
	if l := LanguageOf(host); l != nil {
		onPath = "/usr/bin/" + l.Program
	}
	if cell, _ := moved.seenAt(host); cell != onPath && !a.Files.Has(cell) {
		a.Files.AddLink(cell, onPath)
	}
}

// addGitFiles copies the helpers that git runs, and what it puts in a new repository.
func (a *Assembly) addGitFiles(ctx context.Context, git, real string, moved Relocation) error {
	helpers, err := RunHost(ctx, HostEnvironment("GIT_"), git, "--exec-path")
	if err != nil {
		return err
	}
	for _, dir := range []string{strings.TrimSpace(string(helpers)), filepath.Join(real, "../../share/git-core/templates")} {
		if _, err := os.Stat(dir); err != nil {
			continue
		}
		cell, _ := moved.seenAt(filepath.Clean(dir))
		if err := a.AddTree(dir, cell, moved, nil); err != nil {
			return err
		}
	}
	return nil
}
