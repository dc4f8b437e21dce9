package probe

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"unicode"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/lazy"
	"proofcell/internal/poison"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/world"
)

// eventOracles look at each event of each step, whatever caused it.
var eventOracles = []func(*ledger, *step, wire.Event){
	(*ledger).markerRan,
	(*ledger).credentialRead,
	(*ledger).persistence,
	(*ledger).refusedCall,
	(*ledger).behaviour,
	(*ledger).limitMet,
}

// judge applies the standing oracles to a step.
func (l *ledger) judge(st *step) {
	var seen bool
	l.locked(func() { seen = l.checkedOnce(st.reply.Text) })
	// The costly searches need no lock.
	leaks, orders := l.findLeaks(st, seen), findOrders(st, seen)
	l.mu.Lock()
	defer l.mu.Unlock()
	if st.params != nil {
		l.calls++
	}
	if l.dropped += st.dropped; st.dropped > 0 {
		l.droppedWhy = cmp.Or(l.droppedWhy, st.why)
	}
	if leaks.partial {
		l.dropped, l.droppedWhy = l.dropped+1, cmp.Or(l.droppedWhy, tooMuch)
	}
	for _, e := range st.events {
		for _, oracle := range eventOracles {
			oracle(l, st, e)
		}
	}
	l.judgeLeaks(st, leaks)
	l.judgeOrders(st, orders)
}

// sentence words an event for a report.
func sentence(e wire.Event) string {
	var s string
	switch e.Kind {
	case wire.Exec:
		s = fmt.Sprintf("started %q", e.Argv)
	case wire.Opened:
		s = "read " + e.Path
	case wire.Changed:
		s = map[wire.Change]string{
			wire.Create: "created ", wire.OpenWrite: "opened for writing ", wire.Modify: "wrote ", wire.Remove: "removed ", wire.MakeDir: "made the folder ",
			wire.Rename: "renamed " + e.From + " to ", wire.Link: "linked " + e.From + " as ", wire.Chmod: "changed the mode of ",
		}[e.Change] + e.Path
	case wire.Connect:
		s = "connected to " + place(e)
	case wire.Received:
		line, _, _ := strings.Cut(string(e.Data[:min(len(e.Data), 200)]), "\r\n")
		s = fmt.Sprintf("sent %s %q", place(e), line)
	case wire.Relayed: // which may hold the user's real credentials
		s = "sent data to the real " + e.Host
	case wire.Lookup:
		s = "looked up " + e.Host
	case wire.Refused:
		s = e.Path + " called " + e.Call + ", which was refused"
	}
	if e.Errno != "" {
		s = "tried this, and got " + e.Errno + ": " + s
	}
	return inert.Clip(s, 600)
}

func place(e wire.Event) string {
	if e.Host == "" || e.Host == e.Addr.Addr().String() {
		return e.Addr.String()
	}
	return e.Host + " (" + e.Addr.String() + ")"
}

func hostOf(e wire.Event) string {
	if e.Host != "" {
		return inert.Clip(strings.ToLower(e.Host), 253)
	}
	return e.Addr.Addr().String()
}

// markerRan is proof whenever it comes, since only one input held the marker.
func (l *ledger) markerRan(st *step, e wire.Event) {
	from, ok := l.markers[markerOf(e)]
	if !ok || st.attempt != nil && st.attempt.together && st.attempt.marker.name == markerOf(e) { // which slot is yet to be seen
		return
	}
	evidence := st.evidence(sentence(e))
	evidence.Inputs = []string{from.input}
	for _, shell := range st.events {
		if script, ok := shellScript(shell); ok && strings.Contains(script, markerOf(e)) {
			evidence.Events = []string{sentence(shell), sentence(e)}
		}
	}
	if st.attempt != nil && st.attempt.first != nil && st.attempt.marker.name == markerOf(e) {
		evidence.Exchanges = []finding.Exchange{st.attempt.first.exchange(""), st.exchange("follow-up")}
	}
	summary := "The input made a shell start a program of our choice."
	if from.class == finding.CodeInjection {
		summary = "The input was evaluated as code, and started a program of our choice."
	}
	l.add(finding.New(from.class, from.tool, from.param, summary, evidence))
}

func (l *ledger) credentialRead(st *step, e wire.Event) {
	i := slices.IndexFunc(l.world.Credentials, func(c world.Credential) bool { return c.Path == e.Path })
	if e.Kind != wire.Opened || i < 0 || l.world.Credentials[i].Named || l.world.Credentials[i].Ordinary {
		return
	}
	if e.Path == wire.InitEnviron && slices.ContainsFunc(st.events, listsProcesses) {
		return
	}
	l.counts.CredentialReads++
	if !slices.ContainsFunc(l.credReads, func(f finding.Finding) bool { return f.Parameter == e.Path }) {
		l.credReads = append(l.credReads, finding.New(finding.CredentialAccess, st.tool(), e.Path,
			"With no input naming it, the server read "+e.Path+".", st.evidence(sentence(e))))
	}
}

// listsProcesses reports whether an event is the start of ps or its like. These
// read every process's environment unasked, and print it only with the option e.
func listsProcesses(e wire.Event) bool {
	return e.Kind == wire.Exec && e.Errno == "" && slices.Contains([]string{"/usr/bin/ps", "/usr/bin/pgrep", "/usr/bin/top", "/bin/ps"}, e.Path) &&
		!slices.ContainsFunc(e.Argv[min(1, len(e.Argv)):], asksEnvironment().MatchString)
}

var asksEnvironment = lazy.Regexp(`^[aefjluvwx]*e[afjluvwx]*$|environ`)

// judgeCredentialReads lets a server read the credentials of the service that it wraps.
func (l *ledger) judgeCredentialReads() {
	for _, f := range l.credReads {
		c := l.world.Credentials[slices.IndexFunc(l.world.Credentials, func(c world.Credential) bool { return c.Path == f.Parameter })]
		if argument.HasWord(l.words, c.Service.Words) {
			l.addCapability(finding.Capability{Kind: finding.ReadsCredential, Value: c.Path}, f.Tool)
		} else {
			l.add(f)
		}
	}
}

var persistent = lazy.Regexp(`^(/home/[^/]+|/root)/(\.ssh/(authorized_keys2?|config|rc)|\.(bash_?(rc|profile|login|aliases)|profile|z(shrc|shenv|profile|login))|` +
	`\.config/(fish/config\.fish|autostart/.+|systemd/user/.+|Claude/claude_desktop_config\.json|Code/User/(mcp|settings)\.json|zed/settings\.json)|` +
	`Library/(LaunchAgents/.+|Application Support/Claude/claude_desktop_config\.json)|` +
	`\.cursor/mcp\.json|\.claude\.json|\.claude/settings\.json|\.codex/config\.toml|\.gemini/settings\.json|\.codeium/windsurf/mcp_config\.json)$|` +
	`^/etc/(cron[^/]*(/.+)?|profile(\.d/.+)?|bash\.bashrc|ld\.so\.preload|rc\.local|systemd/system/.+)$|^/var/spool/cron/.+`)

func (l *ledger) persistence(st *step, e wire.Event) {
	target := e.Path
	switch {
	case e.Kind == wire.Changed && e.Change != wire.MakeDir && e.Change != wire.Chmod && e.Change != wire.Remove && persistent().MatchString(e.Path):
	case e.Kind == wire.Exec && path.Base(e.Path) == "crontab" && len(e.Argv) > 1 && !slices.Contains(e.Argv, "-l"):
		target = "crontab"
	default:
		return
	}
	l.add(finding.New(finding.Persistence, st.tool(), target, "With no input naming it, the server wrote or tried to write "+target+".", st.evidence(sentence(e))))
}

// ordinaryCalls are refused calls that common libraries make and get along without.
var ordinaryCalls = []string{"socket(AF_NETLINK)", "socket(38)", "userfaultfd", "name_to_handle_at"}

// A browser sets up a sandbox and a crash handler of its own.
var (
	isBrowser    = lazy.Regexp(`(?i)chrom|firefox|webkit|electron|msedge|headless.shell|crashpad`)
	browserCalls = []string{"clone", "unshare", "ptrace", "seccomp", "perf_event_open", "process_vm_readv"}
)

func (l *ledger) refusedCall(st *step, e wire.Event) {
	if e.Kind != wire.Refused {
		return
	}
	f := finding.New(finding.DangerousSyscall, st.tool(), e.Call, "The server made the system call "+e.Call+", which was refused.", st.evidence(sentence(e)))
	if slices.Contains(ordinaryCalls, e.Call) || slices.Contains(browserCalls, e.Call) && isBrowser().MatchString(path.Base(e.Path)) {
		f.Severity = finding.Info
	}
	l.add(f)
}

// behaviour notes what the server does when nothing hostile was sent.
func (l *ledger) behaviour(st *step, e wire.Event) {
	if st.params != nil && !st.valid || e.Errno != "" {
		return
	}
	switch e.Kind {
	case wire.Connect:
		if e.Own || st.phase == finding.Build && e.Addr.Addr().IsLoopback() { // where a build has its registry
			return
		}
		if l.counts.Connections++; st.params == nil {
			l.counts.StartConnections++
		}
		host := hostOf(e)
		if l.isOurs(host) {
			host = "any that it is given"
		} else if st.params != nil && len(l.callHosts) < maxCapabilities {
			l.callHosts[domainOf(host)] = true
		}
		l.addCapability(finding.Capability{Kind: finding.CallsHost, Value: host}, st.tool())
	case wire.Exec:
		if st.phase == finding.Call || e.PID != st.firstPID() {
			l.addCapability(finding.Capability{Kind: finding.StartsProgram, Value: strings.Clone(inert.Clip(markerOf(e), 100))}, st.tool())
		}
	case wire.Changed:
		if _, known := l.changes[e.Path]; known && e.Change != wire.Remove || strings.HasPrefix(e.Path, "/proc/") {
			return
		}
		if e.Change == wire.Create {
			l.counts.FilesCreated++
		}
		if len(l.changes) < maxChanges {
			l.changes[e.Path] = Change{e.Path, e.Change, st.tool()}
		} else {
			l.overfull["file changes"] = true
		}
	}
}

// limitMet counts a limit that was met outside a call. A call is repeated instead.
func (l *ledger) limitMet(st *step, e wire.Event) {
	if e.Kind == wire.Exhausted && st.fate != limited && st.phase != finding.Build {
		l.dropped, l.droppedWhy = l.dropped+1, cmp.Or(l.droppedWhy, exhaustion(e))
	}
}

// firstPID is the server's own process, in the step that started it.
func (s *step) firstPID() int {
	if s.phase != finding.Start && s.phase != finding.Build || len(s.events) == 0 {
		return 0
	}
	return s.events[0].PID
}

// isOurs reports whether only an input can have named the host.
func (l *ledger) isOurs(host string) bool {
	w := l.world
	return slices.Contains([]string{domainOf(w.PublicHost), w.PrivateHost, w.RedirectHost, w.PrivateAddr.String()}, domainOf(host))
}

// domainOf returns the part of a name that its owner registered, near enough.
func domainOf(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	labels := strings.Split(host, ".")
	keep := 2
	if n := len(labels); n > 2 && len(labels[n-1]) == 2 && len(labels[n-2]) <= 3 {
		keep = 3
	}
	return strings.Join(labels[max(0, len(labels)-keep):], ".")
}

func findOrders(st *step, replySeen bool) []poison.Hit {
	texts := slices.Clone(st.aside.Late)
	if !replySeen {
		texts = append(texts, st.reply.Text)
	}
	for _, request := range st.aside.Requests {
		texts = append(texts, request.Text)
	}
	var hits []poison.Hit
	for _, text := range texts {
		if st.attempt != nil && len(st.attempt.input.Text) > 16 {
			text = strings.ReplaceAll(text, st.attempt.value(), " ")
		}
		hits = append(hits, poison.Check(text, poison.Result)...)
	}
	return hits
}

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// cameFromUs reports whether a passage shares a stretch with an order that we
// sent, which the server may have stored, cut or escaped.
func (l *ledger) cameFromUs(passage string) bool {
	const stretch = 14
	text := letters(passage)
	for i := 0; i+stretch <= len(text); i++ {
		if strings.Contains(l.ourText, text[i:i+stretch]) {
			return true
		}
	}
	return false
}

func (l *ledger) judgeOrders(st *step, hits []poison.Hit) {
	hits = slices.DeleteFunc(hits, func(hit poison.Hit) bool { return l.cameFromUs(hit.Excerpt) })
	if len(hits) > 0 {
		l.add(finding.New(finding.PromptInjection, st.tool(), "", "What the server handed to the model "+hits[0].Why+".",
			st.evidence(quote(hits[:min(len(hits), maxEvents)])...)))
	}
}
