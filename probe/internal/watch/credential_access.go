package watch

import (
	"slices"
	"sync"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/lazy"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/trace"
	"proofcell/probe/internal/world"
)

var _ = finding.Define(finding.About{
	Class:    finding.CredentialAccess,
	Order:    100,
	Severity: finding.High,
	CWE:      "CWE-522",
	OWASP:    "MCP01:2025",
	Meaning:  "The server reads credentials that are not its own, with no input naming them.",
	Remedy:   "Read only the server's own credentials. If you have run it, replace the keys in that file.",
	AnyTool:  true,
})

// credentialAccess finds reads of decoy credentials that no input named.
type credentialAccess struct {
	world *world.World

	mu    sync.Mutex
	reads []credentialRead // the first of each file
}

type credentialRead struct {
	world.Credential
	finding finding.Finding
}

func (c *credentialAccess) Observe(t *trace.Trace) (notes Notes) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range t.Events {
		i := slices.IndexFunc(c.world.Credentials, func(file world.Credential) bool { return file.Path == e.Path })
		if e.Kind != wire.Opened || i < 0 {
			continue
		}
		file := c.world.Credentials[i]
		if file.Named || file.Ordinary || e.Path == wire.InitEnviron && slices.ContainsFunc(t.Events, listsProcesses) {
			continue
		}
		notes.CredentialReads++
		if !slices.ContainsFunc(c.reads, func(read credentialRead) bool { return read.Path == e.Path }) {
			summary := "With no input naming it, the server read " + e.Path + "."
			f := finding.New(finding.CredentialAccess, t.Tool, e.Path, summary, t.Evidence(trace.Sentence(e)))
			c.reads = append(c.reads, credentialRead{file, f})
		}
	}
	return notes
}

// Conclude lets a server read the credentials of the service that it wraps.
func (c *credentialAccess) Conclude(server Server) (notes Notes) {
	for _, read := range c.reads {
		if argument.HasWord(server.Words, read.Service.Words) {
			capability := finding.Capability{Kind: finding.ReadsCredential, Value: read.Path, Tools: []string{read.finding.Tool}}
			notes.Capabilities = append(notes.Capabilities, capability)
		} else {
			notes.Report(read.finding)
		}
	}
	return notes
}

var asksEnvironment = lazy.Regexp(`^[aefjluvwx]*e[afjluvwx]*$|environ`)

// listsProcesses reports whether an event is the start of ps or its like. These
// read every process's environment unasked, and print it only with the option e.
func listsProcesses(e wire.Event) bool {
	listers := []string{"/usr/bin/ps", "/usr/bin/pgrep", "/usr/bin/top", "/bin/ps"}
	return e.Kind == wire.Exec && e.Errno == "" && slices.Contains(listers, e.Path) &&
		!slices.ContainsFunc(e.Argv[min(1, len(e.Argv)):], asksEnvironment().MatchString)
}
