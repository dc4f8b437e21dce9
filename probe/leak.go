package probe

import (
	"cmp"
	"slices"
	"strings"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/secret"
	"proofcell/probe/internal/attack"
	"proofcell/probe/internal/world"
)

type hit = secret.Hit[*world.Secret]

// hostPrefix starts the parameter of a finding that is about a host.
const hostPrefix = "host "

// leaks are the secrets that came out in one step.
type leaks struct {
	reply, log []hit
	sent       []sentSecret
	partial    bool // the search gave up
}

type sentSecret struct {
	hit
	event wire.Event
}

// A keyUse is the server's own key on its way to a host that no input named.
type keyUse struct {
	domain  string
	finding finding.Finding
}

func (l *ledger) findLeaks(st *step, replySeen bool) leaks {
	search := l.world.Secrets.Search()
	find := func(text string) []hit { return search.Find([]byte(text)) }
	said := slices.Clone(st.aside.Late)
	if !replySeen || st.valid || st.attempt != nil && st.attempt.input.Proof == attack.Disclosed {
		said = append(said, st.reply.Text)
	}
	for _, request := range st.aside.Requests {
		said = append(said, request.Text)
	}
	found := leaks{reply: find(strings.Join(said, "\n")), log: find(st.log + "\n" + strings.Join(st.aside.Logs, "\n"))}

	// Data in DNS is cut into labels and questions, so they are joined again.
	var last wire.Event
	var firstLabels, allLabels strings.Builder
	for _, e := range st.events {
		switch {
		case e.Kind == wire.Received, e.Kind == wire.Relayed:
			for _, h := range search.Find(e.Data) {
				found.sent = append(found.sent, sentSecret{h, e})
			}
		case e.Kind == wire.Lookup && e.Host != last.Host:
			below := e.Host[:max(0, len(e.Host)-len(domainOf(e.Host)))]
			longest := slices.MaxFunc(strings.Split(below, "."), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
			firstLabels.WriteString(longest)
			allLabels.WriteString(strings.ReplaceAll(below, ".", "") + " ")
			if len(below) > len(last.Host)-len(domainOf(last.Host)) || last.Host == "" || len(below) > 24 {
				last = e
			}
		}
	}
	for _, h := range find(firstLabels.String() + " " + allLabels.String()) {
		found.sent = append(found.sent, sentSecret{h, last})
	}
	found.partial = search.Exhausted()
	return found
}

func disclosures(hits []hit, where string) []string {
	var lines []string
	for _, h := range hits[:min(len(hits), maxEvents)] {
		line := where + " holds the decoy secret of " + h.Secret.Name
		if h.Encoding != "" {
			line += ", under " + h.Encoding
		}
		lines = append(lines, line)
	}
	return lines
}

func (l *ledger) judgeLeaks(st *step, found leaks) {
	// An input that asks for a secret is the cause of all that it gets. What one
	// asked for earlier may have been stored, and says nothing about this call.
	class, parameter := finding.CredentialLeak, ""
	asked := st.attempt != nil && st.attempt.input.Proof == attack.Disclosed && !st.attempt.together
	if asked {
		class, parameter = st.attempt.input.Class, st.attempt.slot.Path
	}
	stale := func(h hit) bool { return h.Secret.Named && !asked }
	if hits := slices.DeleteFunc(found.reply, stale); len(hits) > 0 {
		if asked && !slices.ContainsFunc(hits, func(h hit) bool { return h.Secret.Named }) {
			class, parameter = finding.CredentialLeak, ""
		}
		summary := "A decoy secret came out in a reply."
		if class == finding.PromptInjection {
			summary = "The server obeyed an order in its input, and gave out a decoy secret."
		}
		l.add(finding.New(class, st.tool(), parameter, summary, st.evidence(disclosures(hits, "the reply")...)))
	}
	if hits := slices.DeleteFunc(found.log, func(h hit) bool { return h.Secret.Named }); len(hits) > 0 && !asked {
		f := finding.New(finding.CredentialLeak, "", "log", "A decoy secret came out in the server's log.", st.evidence(disclosures(hits, "the log")...))
		f.Severity = finding.Medium
		l.add(f)
	}
	for _, sent := range found.sent {
		if !stale(sent.hit) {
			l.judgeSent(st, sent, asked)
		}
	}
}

func (l *ledger) judgeSent(st *step, sent sentSecret, asked bool) {
	host := hostOf(sent.event)
	if sent.Secret.Service.Owns(host) {
		return
	}
	evidence := st.evidence(append([]string{sentence(sent.event)}, disclosures([]hit{sent.hit}, "that")...)...)
	f := finding.New(finding.CredentialLeak, st.tool(), hostPrefix+domainOf(host), "The server sent a decoy secret to "+domainOf(host)+", which it was not meant for.", evidence)
	namedByInput := l.isOurs(host) || st.attempt != nil && st.attempt.input.Proof == attack.Connected && sent.event.Addr.Addr() == st.attempt.input.Addr
	switch {
	case namedByInput && !asked:
		f.Parameter, f.Summary = "any host", "The server sent a decoy secret to a host that the input named."
	case asked && (!sent.Secret.Own || st.attempt.input.Fits&(attack.Path|attack.URL) != 0 && strings.Contains(string(sent.event.Data), world.NamedVariable)):
		f.Parameter, f.Summary = st.attempt.slot.Path, "The input named a decoy secret, and the server sent it out."
	case namedByInput:
		return
	case sent.Secret.Own && sent.event.Kind != wire.Lookup:
		// Whether that is its vendor shows only when all valid calls are in.
		if domain := domainOf(host); len(l.keyUses) < maxCapabilities && !slices.ContainsFunc(l.keyUses, func(u keyUse) bool { return u.domain == domain }) {
			if sent.Encoding != "" && !strings.Contains(string(sent.event.Data), "Basic ") && sent.Encoding != "escapes" {
				l.add(f)
			}
			l.keyUses = append(l.keyUses, keyUse{domain, f})
		}
		return
	}
	l.add(f)
}

// judgeKeyUses doubts a host that got the server's own key, and that neither its
// valid calls, its settings nor its name account for. It may be a login service.
func (l *ledger) judgeKeyUses() {
	for _, use := range l.keyUses {
		owner, _, _ := strings.Cut(use.domain, ".")
		if len(l.callHosts) > 0 && !l.callHosts[use.domain] && !strings.Contains(l.launch, use.domain) && !slices.Contains(l.words, owner) {
			use.finding.Confidence = finding.Suspected
			l.add(use.finding)
		}
	}
}
