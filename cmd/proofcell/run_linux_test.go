package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"proofcell/internal/testing/testenv"
	"proofcell/rootfs"
)

func TestRunServesTheOfficialClient(t *testing.T) {
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	cmd := testenv.Command(t, "run", reference, "--backend", "gvisor", "--", "{dir}")
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_text_file", Arguments: map[string]string{"path": "/workspace/project/notes.txt"}})
	if err != nil || result.IsError || !strings.HasPrefix(result.Content[0].(*mcp.TextContent).Text, "sample notes") {
		t.Errorf("got %+v and %v", result, err)
	}
	if err := session.Close(); err != nil {
		t.Errorf("it did not end cleanly: %v", err)
	}
}

func TestRunPassesOnBytesAndStatus(t *testing.T) {
	cmd := testenv.Command(t, "run", testenv.Fixture(t), "-q", "--backend", "seccomp", "--command", `sh -c 'cat; printf "\033[2J" >&2; exit 7'`)
	cmd.Stdin = strings.NewReader("\x00\xff\r\n")
	if run := testenv.Finish(t, cmd); run.Stdout != "\x00\xff\r\n" || run.Code != 7 || strings.Contains(run.Stderr, "\x1b") {
		t.Errorf("got %+v", run)
	}
}

// descendants returns the /proc folders of all processes below one.
func descendants(pid string) (found []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			found = append(append(found, "/proc/"+child), descendants(child)...)
		}
	}
	return found
}

func running(proc string) bool {
	stat, err := os.ReadFile(proc + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestAKilledRunLeavesNothing(t *testing.T) {
	testenv.Image(t, testenv.Fixture(t), rootfs.Options{})
	testenv.EachBackend(t, func(t *testing.T, backend string) {
		home := filepath.Join(t.TempDir(), "home")
		cmd := testenv.Command(t, append([]string{"run", testenv.Fixture(t), "--command", "sh -c 'sleep 600 & echo up; sleep 600'"}, testenv.BackendFlags(t, backend)...)...)
		cmd.Env = append(cmd.Env, "PROOFCELL_HOME="+home)
		stdout, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start it")
		}
		if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "up\n" {
			t.Fatalf("it said %q", line)
		}
		processes := descendants(strconv.Itoa(cmd.Process.Pid))
		journals, _ := filepath.Glob(home + "/runs/*/journal")
		if len(processes) == 0 || len(journals) != 1 {
			t.Fatalf("it has the processes %q and the journals %q", processes, journals)
		}
		journal, _ := os.ReadFile(journals[0])
		_ = cmd.Process.Kill()
		_, _ = io.Copy(io.Discard, stdout)
		_ = cmd.Wait()
		for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(processes, running); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the cell outlives proofcell")
			}
		}

		prune := testenv.Command(t, "cache", "prune")
		prune.Env = cmd.Env
		if run := testenv.Finish(t, prune); run.Code != 0 || strings.HasPrefix(run.Stdout, "Removed 0") {
			t.Errorf("the prune gave %+v", run)
		}
		for _, path := range append(regexp.MustCompile(`/[^"\s]+`).FindAllString(string(journal), -1), journals[0]) {
			if _, err := os.Lstat(path); err == nil {
				t.Errorf("%s is left", path)
			}
		}
	})
}
