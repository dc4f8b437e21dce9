package main

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/lazy"
	"proofcell/internal/testing/testenv"
)

// enginesBelow lists the engines, each with the others that it may import. All may import the ground.
var enginesBelow = map[string][]string{
	"probe":   nil,
	"rootfs":  nil,
	"sandbox": {"rootfs", "vmm", "kernels"},
	"vmm":     {"kernels"},
	"kernels": nil,
	"guest":   nil,
}

const (
	groundFloor = "ground"
	testSupport = "internal/testing"
)

// floorOf returns the engine or top folder that a package belongs to, or groundFloor, or testSupport.
func floorOf(pkg string) string {
	top, _, _ := strings.Cut(pkg, "/")
	switch {
	case strings.HasPrefix(pkg, testSupport+"/"):
		return testSupport
	case top == "internal" || pkg == "guest/wire":
		return groundFloor
	}
	return top
}

func mayImport(importer, imported string, inTest bool) bool {
	from, to := floorOf(importer), floorOf(imported)
	below, isEngine := enginesBelow[from]
	_, importsEngine := enginesBelow[to]
	switch {
	case from == to || to == groundFloor:
		return true
	case to == testSupport:
		return inTest || from == "scripts"
	case isEngine: // its tests may need a real cell or image
		return slices.Contains(below, to) || inTest && importsEngine
	}
	return importsEngine && from != groundFloor
}

func TestImportsPointDown(t *testing.T) {
	out, err := exec.Command("go", "list", "-json=ImportPath,Imports,TestImports,XTestImports", "proofcell/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var p struct {
			ImportPath                         string
			Imports, TestImports, XTestImports []string
		}
		if err := packages.Decode(&p); err != nil {
			t.Fatal(err)
		}
		importer := strings.TrimPrefix(p.ImportPath, "proofcell/")
		for i, path := range slices.Concat(p.Imports, p.TestImports, p.XTestImports) {
			imported, ours := strings.CutPrefix(path, "proofcell/")
			if !ours {
				continue
			}
			checked++
			if !mayImport(importer, imported, i >= len(p.Imports)) {
				t.Errorf("%s imports %s, which is not below it: see docs/architecture.md", importer, imported)
			}
		}
	}
	if checked == 0 {
		t.Error("no import was checked")
	}
}

func TestAnImportThatPointsUpIsRefused(t *testing.T) {
	for _, pair := range [][2]string{
		{"internal/report", "probe"}, {"guest/wire", "guest"}, {"probe", "sandbox"}, {"vmm", "sandbox"},
		{"rootfs/internal/npm", "cmd/internal/audit"}, {"cmd/proofcell", "internal/testing/testenv"},
	} {
		if mayImport(pair[0], pair[1], false) {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}

func TestEveryLazyPatternCompiles(t *testing.T) {
	if len(lazy.Patterns()) == 0 {
		t.Error("there are none")
	}
	for _, pattern := range lazy.Patterns() {
		if _, err := regexp.Compile(pattern); err != nil {
			t.Error(err)
		}
	}
}

// The launcher is part of every start of a server, and must not wait for the libraries.
func TestTheLauncherComesFirst(t *testing.T) {
	cmd := testenv.Command(t)
	cmd.Env = []string{"PROOFCELL_LAUNCHER=1", "GODEBUG=inittrace=1"}
	run := testenv.Finish(t, cmd)
	if run.Code != 127 || !strings.Contains(run.Stderr, "init syscall ") || strings.Contains(run.Stderr, "init os ") {
		t.Errorf("with no order it ended with status %d, after:\n%s", run.Code, run.Stderr)
	}
}
