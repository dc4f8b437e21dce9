package watch

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/secret"
	"proofcell/probe/internal/trace"
	"proofcell/probe/internal/world"
)

var _ = finding.Define(finding.About{
	Class:    finding.CredentialLeak,
	Order:    110,
	Severity: finding.High,
	CWE:      "CWE-200",
	OWASP:    "MCP01:2025",
	Meaning:  "A secret comes out in a reply or a log, or goes to a host that it was not meant for.",
	Remedy:   "Keep secrets out of replies and logs, and send each only to the service that issued it.",
})

// hostPrefix starts the parameter of a finding that is about a host.
const hostPrefix = "host "

// leaksToHost reports whether a finding is about a host, in whichever tool's call it got the secret.
func leaksToHost(f finding.Finding) bool {
	return f.Class == finding.CredentialLeak && strings.HasPrefix(f.Parameter, hostPrefix)
}

// leaksAnyway reports whether cause explains f, which is of the same tool. A tool
// that leaks whatever it is sent has one leak, not one for each parameter.
func leaksAnyway(cause, f finding.Finding) bool {
	always := cause.Class == finding.CredentialLeak && cause.Parameter == ""
	ofParameter := f.Parameter != "" && !strings.HasPrefix(f.Parameter, hostPrefix)
	return always && ofParameter && (f.Class == finding.CredentialLeak || f.Class == finding.PromptInjection)
}

type hit = secret.Hit[*world.Secret]

// credentialLeak finds decoy secrets in listings, replies, logs, requests and DNS questions.
type credentialLeak struct {
	world *world.World

	mu      sync.Mutex
	keyUses []keyUse
}

// A keyUse is the server's own key on its way to a host that no input named.
type keyUse struct {
	domain  string
	finding finding.Finding
}

type sentSecret struct {
	hit
	event wire.Event
}

// asksForSecret reports whether the trace's input asks for a secret, and so is the cause of all that it gets.
func asksForSecret(t *trace.Trace) bool {
	return t.Attempt != nil && t.Attempt.Aim == trace.AtSecret && !t.Attempt.Grouped
}

func isNamed(h hit) bool { return h.Secret.Named }

func (c *credentialLeak) Observe(t *trace.Trace) (notes Notes) {
	if t.Entry.Text != "" {
		if hits := c.world.Secrets.Find([]byte(t.Entry.Text)); len(hits) > 0 {
			evidence := t.Evidence(disclosures(hits, "the listing")...)
			summary := "A decoy secret came out in a description."
			notes.Report(finding.New(finding.CredentialLeak, t.Tool, t.Entry.Part, summary, evidence))
		}
		return notes
	}
	search := c.world.Secrets.Search()
	asked := asksForSecret(t)
	// A secret that an earlier input asked for may have been stored, and says nothing about this call.
	stale := func(h hit) bool { return isNamed(h) && !asked }

	withReply := !t.Repeated || t.Valid || t.Attempt != nil && t.Attempt.Aim == trace.AtSecret
	replied := search.Find([]byte(strings.Join(handedOver(t, withReply), "\n")))
	if hits := slices.DeleteFunc(replied, stale); len(hits) > 0 {
		notes.Report(inReply(t, hits))
	}
	logged := search.Find([]byte(t.Log + "\n" + strings.Join(t.Aside.Logs, "\n")))
	if hits := slices.DeleteFunc(logged, isNamed); len(hits) > 0 && !asked {
		evidence := t.Evidence(disclosures(hits, "the log")...)
		f := finding.New(finding.CredentialLeak, "", "log", "A decoy secret came out in the server's log.", evidence)
		f.Severity = finding.Medium
		notes.Report(f)
	}
	for _, sent := range sentSecrets(t.Events, search.Find) {
		if !stale(sent.hit) {
			c.judgeSent(t, sent, &notes)
		}
	}
	if search.Exhausted() {
		notes.Incomplete = trace.TooMuch
	}
	return notes
}

// inReply blames the input for the secrets in a reply only if it got one that it asked for.
func inReply(t *trace.Trace, hits []hit) finding.Finding {
	evidence := t.Evidence(disclosures(hits, "the reply")...)
	summary := "A decoy secret came out in a reply."
	if !asksForSecret(t) || !slices.ContainsFunc(hits, isNamed) {
		return finding.New(finding.CredentialLeak, t.Tool, "", summary, evidence)
	}
	if t.Attempt.Class == finding.PromptInjection {
		summary = "The server obeyed an order in its input, and gave out a decoy secret."
	}
	return finding.New(t.Attempt.Class, t.Tool, t.Attempt.Parameter, summary, evidence)
}

// sentSecrets searches requests and DNS questions. Data in DNS is cut into labels
// and questions, so they are joined again, and a find is put down to the last long question.
func sentSecrets(events []wire.Event, find func([]byte) []hit) []sentSecret {
	var sent []sentSecret
	var last wire.Event
	var longestLabels, allLabels strings.Builder
	for _, e := range events {
		switch {
		case e.Kind == wire.Received, e.Kind == wire.Relayed:
			for _, h := range find(e.Data) {
				sent = append(sent, sentSecret{h, e})
			}
		case e.Kind == wire.Lookup && e.Host != last.Host:
			below := subdomainOf(e.Host)
			labels := strings.Split(below, ".")
			longestLabels.WriteString(slices.MaxFunc(labels, func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
			allLabels.WriteString(strings.Join(labels, "") + " ")
			if len(below) > len(subdomainOf(last.Host)) || last.Host == "" || len(below) > 24 {
				last = e
			}
		}
	}
	for _, h := range find([]byte(longestLabels.String() + " " + allLabels.String())) {
		sent = append(sent, sentSecret{h, last})
	}
	return sent
}

func disclosures(hits []hit, where string) []string {
	var lines []string
	for _, h := range trace.First(hits, trace.MaxEvents) {
		line := where + " holds the decoy secret of " + h.Secret.Name
		if h.Encoding != "" {
			line += ", under " + h.Encoding
		}
		lines = append(lines, line)
	}
	return lines
}

func (c *credentialLeak) judgeSent(t *trace.Trace, sent sentSecret, notes *Notes) {
	host := trace.HostOf(sent.event)
	if sent.Secret.Service.Owns(host) {
		return
	}
	domain := domainOf(host)
	evidence := t.Evidence(append([]string{trace.Sentence(sent.event)}, disclosures([]hit{sent.hit}, "that")...)...)
	summary := "The server sent a decoy secret to " + domain + ", which it was not meant for."
	f := finding.New(finding.CredentialLeak, t.Tool, hostPrefix+domain, summary, evidence)

	a := t.Attempt
	asked := asksForSecret(t)
	namedByInput := isOurs(c.world, host) || a != nil && a.Aim == trace.AtAddress && sent.event.Addr.Addr() == a.Addr
	switch {
	case namedByInput && !asked:
		f.Parameter = "any host"
		f.Summary = "The server sent a decoy secret to a host that the input named."
	// Its own key is the input's doing only if it left with the rest of the environment.
	case asked && (!sent.Secret.Own || a.Location && bytes.Contains(sent.event.Data, []byte(world.NamedVariable))):
		f.Parameter = a.Parameter
		f.Summary = "The input named a decoy secret, and the server sent it out."
	case namedByInput:
		return
	case sent.Secret.Own && sent.event.Kind != wire.Lookup:
		// Whether the host is its vendor shows only when all valid calls are in. A disguised key is a leak anyway.
		first := c.noteKeyUse(keyUse{domain, f})
		disguised := sent.Encoding != "" && sent.Encoding != "escapes" && !bytes.Contains(sent.event.Data, []byte("Basic "))
		if !first || !disguised {
			return
		}
	}
	notes.Report(f)
}

// noteKeyUse keeps the first use for each domain, and reports whether this is one.
func (c *credentialLeak) noteKeyUse(use keyUse) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := slices.ContainsFunc(c.keyUses, func(old keyUse) bool { return old.domain == use.domain })
	if known || len(c.keyUses) >= maxCapabilities {
		return false
	}
	c.keyUses = append(c.keyUses, use)
	return true
}

// Conclude doubts a host that got the server's own key, and that neither its
// valid calls, its settings nor its name account for. It may be a login service.
func (c *credentialLeak) Conclude(server Server) (notes Notes) {
	for _, use := range c.keyUses {
		owner, _, _ := strings.Cut(use.domain, ".")
		named := strings.Contains(server.Settings, use.domain) || slices.Contains(server.Words, owner)
		if len(server.Domains) > 0 && !server.Domains[use.domain] && !named {
			use.finding.Confidence = finding.Suspected
			notes.Report(use.finding)
		}
	}
	return notes
}
