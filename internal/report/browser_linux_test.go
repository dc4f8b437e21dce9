package report

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A browser is one tab of a Chromium that has no network, driven through the DevTools protocol on two pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	events   []string // their methods
}

func openBrowser(t *testing.T) *browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("install chromium: %v", err)
	}
	pipe := func() (r, w *os.File) {
		if r, w, err = os.Pipe(); err != nil {
			t.Fatal(err)
		}
		return r, w
	}
	theirCommands, commands := pipe()
	replies, theirReplies := pipe()
	home := t.TempDir()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	// Its own PID namespace ends all of Chromium's processes with the first.
	cmd := exec.CommandContext(ctx, "unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child",
		program, "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", "--user-data-dir="+home)
	var log bytes.Buffer
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = append(os.Environ(), "HOME="+home, "TMPDIR=/tmp"), []*os.File{theirCommands, theirReplies}, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = theirCommands.Close(), theirReplies.Close()
	t.Cleanup(func() {
		_ = commands.Close() // Chromium then exits
		if _, _ = cmd.Wait(), replies.Close(); t.Failed() {
			t.Logf("Chromium wrote: %.2000s", &log)
		}
		cancel()
	})
	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", `{"url":"about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", `{"flatten":true,"targetId":"`+target+`"}`).SessionID
	for _, domain := range []string{"Page", "Log", "Network"} {
		b.call(domain+".enable", "{}")
	}
	return b
}

type devtoolsResult struct {
	TargetID, SessionID string
	Result              struct{ Value string }
	ExceptionDetails    json.RawMessage
}

type devtoolsMessage struct {
	ID     int
	Method string
	Result devtoolsResult
	Error  json.RawMessage
}

func (b *browser) next() (m devtoolsMessage) {
	b.t.Helper()
	data, err := b.replies.ReadBytes(0)
	if err == nil {
		err = json.Unmarshal(data[:len(data)-1], &m)
	}
	if err != nil || m.Error != nil || m.Result.ExceptionDetails != nil {
		b.t.Fatalf("Chromium answered %s: %v", data, err)
	}
	if m.Method != "" {
		b.events = append(b.events, m.Method)
	}
	return m
}

func (b *browser) call(method, params string) devtoolsResult {
	b.t.Helper()
	b.lastID++
	data, err := json.Marshal(struct {
		ID      int             `json:"id"`
		Session string          `json:"sessionId,omitempty"`
		Method  string          `json:"method"`
		Params  json.RawMessage `json:"params"`
	}{b.lastID, b.session, method, json.RawMessage(params)})
	if err == nil {
		_, err = b.commands.Write(append(data, 0))
	}
	if err != nil {
		b.t.Fatal(err)
	}
	for {
		if m := b.next(); m.ID == b.lastID {
			return m.Result
		}
	}
}

func (b *browser) count(event string) int {
	return strings.Count(strings.Join(b.events, " ")+" ", event+" ")
}

func (b *browser) show(page string) {
	b.t.Helper()
	b.events = nil
	b.call("Page.navigate", `{"url":"file://`+save(b.t, b.t.TempDir(), "report.html", page)+`"}`)
	for b.count("Page.loadEventFired") == 0 {
		b.next()
	}
}

// expect checks what a JavaScript expression gives, as a string. In it, all(selector) lists elements.
func (b *browser) expect(expression, want string) {
	b.t.Helper()
	quoted, _ := json.Marshal("(all => String(" + expression + "))(s => [...document.querySelectorAll(s)])")
	if got := b.call("Runtime.evaluate", `{"expression":`+string(quoted)+`}`).Result.Value; got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}
