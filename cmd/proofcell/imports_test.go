package main

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/lazy"
	"proofcell/internal/testing/testenv"
)

// TestLayers holds each top folder to the others that it may import.
func TestLayers(t *testing.T) {
	allowed := map[string][]string{
		"guest": nil, "rootfs": nil, "kernels": nil, "vmm": {"kernels"}, "probe": {"guest/wire"},
		"sandbox": {"vmm", "kernels", "rootfs", "guest/wire"},
	}
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "proofcell/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		packages := strings.Fields(line)
		top := strings.Split(packages[0], "/")[1]
		may, layered := allowed[top]
		for _, dependency := range packages[1:] {
			name, ours := strings.CutPrefix(dependency, "proofcell/")
			if !layered || !ours {
				continue
			}
			checked++
			if !slices.ContainsFunc(append(may, top, "internal"), func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }) {
				t.Errorf("%s imports %s", packages[0], dependency)
			}
		}
	}
	if checked == 0 {
		t.Error("no import was checked")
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
