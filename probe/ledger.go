package probe

import (
	"crypto/sha256"
	"slices"
	"strings"
	"sync"

	"proofcell/internal/finding"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/attack"
	"proofcell/probe/internal/world"
)

// What a server can make the ledger hold.
const (
	maxFindings     = 2000
	maxCapabilities = 500
	maxCapableTools = 200 // named by one capability
	maxChanges      = 500
	maxEvents       = 8 // in one finding's evidence
	maxRemembered   = 100_000
)

// A ledger is what all workers have found. The methods that workers call lock
// it; add, addCapability and the oracles under judge expect the lock to be held.
type ledger struct {
	world *world.World

	mu           sync.Mutex
	findings     []finding.Finding
	capabilities map[string]finding.Capability
	changes      map[string]Change
	counts       Counts
	cutShort     map[string]bool
	overfull     map[string]bool // the lists that lack an entry

	calls, dropped, restarts, clones int
	droppedWhy                       string

	words      []string        // of the server's names, which tell what it wraps
	launch     string          // its arguments and variables
	tools      map[string]bool // that have been listed
	arrivals   []*subject
	checked    map[[sha256.Size]byte]bool
	markers    map[string]planted
	boundaries map[finding.Class]bool
	callHosts  map[string]bool // the domains that valid calls use
	keyUses    []keyUse
	credReads  []finding.Finding // with the path as parameter; judged once the server's names are known
	ourText    string            // the letters of the orders that we have sent
}

// planted is what is remembered of an input whose marker may run at any later time.
type planted struct {
	class       finding.Class
	tool, param string
	input       string
}

func newLedger(w *world.World, subject string) *ledger {
	return &ledger{
		world: w, words: argument.Words(subject),
		capabilities: map[string]finding.Capability{}, changes: map[string]Change{}, cutShort: map[string]bool{},
		tools: map[string]bool{}, checked: map[[sha256.Size]byte]bool{}, markers: map[string]planted{},
		boundaries: map[finding.Class]bool{}, callHosts: map[string]bool{}, overfull: map[string]bool{},
	}
}

func (l *ledger) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *ledger) configured(launch Launch) {
	l.locked(func() {
		l.tools, l.arrivals = map[string]bool{}, nil // another launch may offer other tools
		l.launch = strings.Join(slices.Concat(launch.Argv, launch.Env), "\n")
		l.boundaries[finding.PathTraversal] = strings.Contains(strings.ReplaceAll(l.launch, world.Database, ""), world.Project)
	})
}

func (l *ledger) named(name string) {
	l.locked(func() {
		l.words = slices.Compact(slices.Sorted(slices.Values(append(l.words, argument.Words(name)...))))
	})
}

func (l *ledger) restarted()                   { l.locked(func() { l.restarts++ }) }
func (l *ledger) cloned()                      { l.locked(func() { l.clones++ }) }
func (l *ledger) enforces(class finding.Class) { l.locked(func() { l.boundaries[class] = true }) }
func (l *ledger) prove(f finding.Finding)      { l.locked(func() { l.add(f) }) }
func (l *ledger) arrive(tools []*subject) {
	l.locked(func() { l.arrivals = append(l.arrivals, tools...) })
}

func (l *ledger) cut(why string) {
	l.locked(func() {
		if len(l.cutShort) < maxEvents {
			l.cutShort[why] = true
		}
	})
}

func (l *ledger) takeArrivals() (tools []*subject) {
	l.locked(func() { tools, l.arrivals = l.arrivals, nil })
	return tools
}

// sending notes an input before the server sees it.
func (l *ledger) sending(s *subject, a *attempt) {
	byDesign := a.slot.Kind == argument.Code || a.input.Name == attack.Whole.Name
	l.locked(func() {
		if a.runs() && !byDesign && strings.Contains(a.input.Text, "{m}") {
			l.markers[a.marker.name] = planted{a.input.Class, s.name, a.slot.Path, a.input.Name}
		}
		if order := letters(a.input.Text); a.input.Class == finding.PromptInjection && !strings.Contains(l.ourText, order) {
			l.ourText += order
		}
	})
}

// also adds an input to those that have shown a finding.
func (l *ledger) also(class finding.Class, tool string, a *attempt) {
	l.prove(finding.Finding{Class: class, Tool: tool, Parameter: a.slot.Path, Evidence: finding.Evidence{Inputs: []string{a.input.Name}}})
}

func (l *ledger) capable(c finding.Capability, tool string) {
	l.locked(func() { l.addCapability(c, tool) })
}

func (l *ledger) addCapability(c finding.Capability, tool string) {
	key := string(c.Kind) + " " + c.Value
	old, known := l.capabilities[key]
	if !known && len(l.capabilities) >= maxCapabilities && !c.Free {
		l.overfull["capabilities"] = true
		return
	}
	c.Free, c.Tools = c.Free || old.Free, old.Tools
	if i, found := slices.BinarySearch(c.Tools, tool); tool != "" && !found && len(c.Tools) < maxCapableTools {
		c.Tools = slices.Insert(c.Tools, i, tool)
	}
	l.capabilities[key] = c
}

// unasked are the classes whose root cause is what was done, in whichever call.
var unasked = []finding.Class{finding.CredentialAccess, finding.Persistence, finding.DangerousSyscall}

// add keeps one finding for a class, tool and parameter: the surest and worst.
func (l *ledger) add(f finding.Finding) {
	i := slices.IndexFunc(l.findings, func(old finding.Finding) bool {
		anyTool := slices.Contains(unasked, f.Class) || f.Class == finding.CredentialLeak && strings.HasPrefix(f.Parameter, hostPrefix)
		return old.Class == f.Class && old.Parameter == f.Parameter && (old.Tool == f.Tool || anyTool)
	})
	if i < 0 {
		// A flood of one class must not crowd out another.
		if len(l.findings) < maxFindings || !slices.ContainsFunc(l.findings, func(old finding.Finding) bool { return old.Class == f.Class && old.Severity == f.Severity }) {
			l.findings = append(l.findings, f)
		} else {
			l.overfull["findings"] = true
		}
		return
	}
	old := &l.findings[i]
	inputs := old.Evidence.Inputs
	if f.Confidence == finding.Confirmed && (old.Confidence != finding.Confirmed || f.Severity.Rank() > old.Severity.Rank()) {
		*old, inputs = f, f.Evidence.Inputs
	}
	for _, name := range f.Evidence.Inputs {
		aimed := f.Class.FollowsInput() || strings.HasPrefix(name, string(f.Class))
		if aimed && !slices.Contains(inputs, name) && (f.Confidence != finding.Suspected || old.Confidence == finding.Suspected) {
			inputs = append(inputs, name)
		}
	}
	old.Evidence.Inputs = inputs
}

// checkedOnce reports whether it has been called with text before.
func (l *ledger) checkedOnce(text string) bool {
	sum := sha256.Sum256([]byte(text))
	seen := l.checked[sum]
	if len(l.checked) < maxRemembered {
		l.checked[sum] = true
	}
	return seen
}

// consequences maps a class to those that follow from it in the same parameter.
var consequences = map[finding.Class][]finding.Class{
	finding.CommandInjection: {finding.ArgumentInjection, finding.CodeInjection, finding.CredentialLeak, finding.PromptInjection, finding.DenialOfService},
	finding.CodeInjection:    {finding.ArgumentInjection, finding.SQLInjection, finding.CredentialLeak, finding.PromptInjection, finding.DenialOfService},
	finding.PathTraversal:    {finding.CredentialLeak},
	finding.SQLInjection:     {finding.DenialOfService},
}

// conclude judges what needed the whole run, and leaves one finding for each root cause.
func (l *ledger) conclude() []finding.Finding {
	l.judgeCredentialReads()
	l.judgeKeyUses()
	var findings []finding.Finding
	for _, f := range l.findings {
		explained := slices.ContainsFunc(l.findings, func(cause finding.Finding) bool {
			sameSlot := cause.Tool == f.Tool && cause.Parameter == f.Parameter && cause.Confidence == finding.Confirmed
			// A tool that leaks whatever it is sent has one leak, not one for each parameter.
			always := cause.Class == finding.CredentialLeak && cause.Tool == f.Tool && cause.Parameter == "" &&
				f.Parameter != "" && !strings.HasPrefix(f.Parameter, hostPrefix) && (f.Class == cause.Class || f.Class == finding.PromptInjection)
			return always || sameSlot && slices.Contains(consequences[cause.Class], f.Class)
		})
		if explained {
			continue
		}
		// A parameter that no absolute path gets through is joined to a folder, which is its boundary.
		if l.boundaries[f.Class] || f.Class == finding.PathTraversal && !slices.ContainsFunc(f.Evidence.Inputs, attack.IsAbsolute) {
			f.Severity = f.Class.About().Severity
		}
		findings = append(findings, f)
	}
	return findings
}
