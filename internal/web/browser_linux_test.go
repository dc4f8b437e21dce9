package web

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
)

// cutOff reports whether this process has loopback and no other network. If not, it has run the test again in one that has.
func cutOff(t *testing.T) bool {
	const variable = "PROOFCELL_TEST_CUT_OFF"
	if os.Getenv(variable) != "" {
		check(t, netlink.LinkSetUp(must(netlink.LinkByName("lo"))(t)))
		return true
	}
	// Its own PID namespace ends all of Chromium's processes with the test.
	cmd := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child",
		must(os.Executable())(t), "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

// A tab is Chromium, driven through the DevTools protocol on two pipes.
type tab struct {
	t          *testing.T
	to         *os.File
	from       *bufio.Reader
	session    string
	sent       int
	loads      int
	complaints []string // of the page's console
}

type devtoolsAnswer struct {
	TargetID, SessionID, Data string
	Result                    struct{ Value string }
	ExceptionDetails          json.RawMessage
}

func openTab(t *testing.T) *tab {
	input, to, toErr := os.Pipe()
	from, output, fromErr := os.Pipe()
	check(t, errors.Join(toErr, fromErr))
	home := must(os.MkdirTemp("", "chromium"))(t)
	cmd := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server", "--remote-debugging-pipe", "--user-data-dir="+home)
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), "HOME="+home, "TMPDIR=/tmp"), []*os.File{input, output}
	check(t, errors.Join(cmd.Start(), input.Close(), output.Close()))
	t.Cleanup(func() {
		_, _, _ = to.Close(), cmd.Wait(), from.Close()
		for tries := 0; os.RemoveAll(home) != nil && tries < 100; tries++ { // its children may still write there
			time.Sleep(20 * time.Millisecond)
		}
	})
	b := &tab{t: t, to: to, from: bufio.NewReader(from)}
	b.session = b.do("Target.attachToTarget", `"flatten":true,"targetId":%q`, b.do("Target.createTarget", `"url":"about:blank"`).TargetID).SessionID
	b.do("Page.enable", "")
	b.do("Log.enable", "")
	return b
}

func (b *tab) read() (id int, answer devtoolsAnswer) {
	b.t.Helper()
	data := must(b.from.ReadBytes(0))(b.t)
	var m struct {
		ID     int
		Method string
		Result devtoolsAnswer
		Error  json.RawMessage
	}
	if check(b.t, json.Unmarshal(data[:len(data)-1], &m)); m.Error != nil || m.Result.ExceptionDetails != nil {
		b.t.Fatalf("Chromium answered %s", data)
	}
	switch m.Method {
	case "Page.loadEventFired":
		b.loads++
	case "Log.entryAdded":
		b.complaints = append(b.complaints, string(data))
	}
	return m.ID, m.Result
}

func (b *tab) do(method, params string, args ...any) devtoolsAnswer {
	b.t.Helper()
	b.sent++
	fields := []string{fmt.Sprintf(`"id":%d,"method":%q,"params":{%s}`, b.sent, method, fmt.Sprintf(params, args...))}
	if b.session != "" {
		fields = slices.Insert(fields, 0, fmt.Sprintf(`"sessionId":%q`, b.session))
	}
	must(fmt.Fprintf(b.to, "{%s}\x00", strings.Join(fields, ",")))(b.t)
	for {
		if id, answer := b.read(); id == b.sent {
			return answer
		}
	}
}

func quoted(text string) []byte {
	data, _ := json.Marshal(text)
	return data
}

// value returns a JavaScript expression as a string. In it, $ finds an element and $$ lists them.
func (b *tab) value(expression string) string {
	b.t.Helper()
	return b.do("Runtime.evaluate", `"includeCommandLineAPI":true,"expression":%s`, quoted("String("+expression+")")).Result.Value
}

func (b *tab) expect(expression, want string) {
	b.t.Helper()
	if got := b.value(expression); got != want {
		b.t.Errorf("on %.100s, %s is %q, want %q", b.value("location"), expression, got, want)
	}
}

// leave does what leads to another page, and waits for that page.
func (b *tab) leave(method, params string, args ...any) {
	b.t.Helper()
	before := b.loads
	for b.do(method, params, args...); b.loads == before; {
		b.read()
	}
}

func (b *tab) visit(url string) { b.leave("Page.navigate", `"url":%s`, quoted(url)) }

func (b *tab) click(selector string) {
	b.t.Helper()
	b.leave("Runtime.evaluate", `"expression":%s`, quoted(fmt.Sprintf("document.querySelector(%q).click()", selector)))
}

// enter types into the page's form, and submits it.
func (b *tab) enter(text string) {
	b.t.Helper()
	b.value(`($("[name=q]").focus(), $("[name=q]").select())`)
	b.do("Input.insertText", `"text":%s`, quoted(text))
	b.click("form button")
}

func (b *tab) resize(width int) {
	b.do("Emulation.setDeviceMetricsOverride", `"width":%d,"height":800,"deviceScaleFactor":1,"mobile":%t`, width, width < 600)
}
