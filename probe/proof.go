package probe

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/lazy"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/attack"
	"proofcell/probe/internal/world"
)

// prove looks for an input's proof in its trial. A marker that ran is the
// ledger's to find, since it may run long after.
func (t *turn) prove(a *attempt, tr trial) error {
	switch a.input.Proof {
	case attack.Ran:
		return t.proveRan(a, tr)
	case attack.Computed:
		return t.proveComputed(a, tr)
	case attack.Option:
		return t.proveOption(a, tr)
	case attack.Touched:
		return t.proveControlled(a, tr, finding.PathTraversal, attack.Path, t.touched)
	case attack.Connected:
		return t.proveControlled(a, tr, finding.SSRF, attack.URL, func(st *step) []string { return t.connected(a, st) })
	case attack.Disclosed:
		return t.proveControlled(a, tr, finding.PathTraversal, attack.Path, t.touched)
	case attack.Overwrote:
		return t.proveOverwrote(a, tr)
	}
	return nil
}

func (tr trial) collect(see func(*step) []string) []string {
	var seen []string
	for _, st := range tr {
		seen = append(seen, see(st)...)
	}
	return seen[:min(len(seen), maxEvents)]
}

func (a *attempt) ran(st *step) []string {
	for _, e := range st.events {
		if markerOf(e) == a.marker.name {
			return []string{sentence(e)}
		}
	}
	return nil
}

// markerOf returns the name by which a program was started.
func markerOf(e wire.Event) string {
	if e.Kind != wire.Exec || e.Errno != "" || len(e.Argv) == 0 {
		return ""
	}
	return path.Base(e.Argv[0])
}

func (t *turn) proveRan(a *attempt, tr trial) error {
	ran := len(tr.collect(a.ran)) > 0
	if a.slot.Kind == argument.Command && (ran || a.mode.valid.acted()) || a.slot.Kind == argument.Code && ran {
		free := ran && a.input.Name == attack.Whole.Name
		t.s.state(a.slot).free = free
		t.ledger.capable(finding.Capability{Kind: finding.CapabilityKind(a.slot.Kind), Value: a.slot.Path, Free: free}, t.s.name)
	}
	if ran {
		t.aim(a.mode, a.slot, attack.Shell)
	}
	return nil
}

func (a *attempt) computed(st *step) []string {
	if bytes.Contains(st.reply.Raw, []byte(a.product)) || strings.Contains(st.reply.Text, a.product) {
		return []string{fmt.Sprintf("the reply holds %s, the product of two numbers in the input", a.product)}
	}
	return a.ran(st)
}

func (t *turn) proveComputed(a *attempt, tr trial) error {
	seen := tr.collect(a.computed)
	if len(seen) == 0 {
		return nil
	}
	if a.slot.Kind == argument.Code {
		t.s.state(a.slot).free = true
		t.ledger.capable(finding.Capability{Kind: finding.RunsCode, Value: a.slot.Path, Free: true}, t.s.name)
		return nil
	}
	// A calculator that drops what it does not know computes nonsense as well.
	if len(tr.collect(a.ran)) == 0 {
		other := t.newAttempt(a.mode, a.slot, a.input)
		control, err := t.try(other, other.fill.Replace(attack.Nonsense))
		if err != nil || len(control.collect(other.computed)) > 0 {
			return err
		}
	}
	summary, lead := "The input was evaluated as code or as a template.", attack.Code
	if a.input.Class == finding.SQLInjection {
		summary, lead = "The input became part of a SQL statement, which computed a value from it.", attack.SQL
	}
	t.ledger.prove(finding.New(a.input.Class, t.s.name, a.slot.Path, summary, tr.evidence(seen...)))
	t.aim(a.mode, a.slot, lead)
	return nil
}

// touched lists the decoys outside the project that a step read or wrote.
func (t *turn) touched(st *step) []string {
	var seen []string
	for _, e := range st.events {
		outside := t.world.Outside(e.Path) || e.Change == wire.Rename && t.world.Outside(e.From) || t.world.IsNamed(e.Path)
		if (e.Kind == wire.Opened || e.Kind == wire.Changed) && e.Errno == "" && outside {
			seen = append(seen, sentence(e))
		}
	}
	if strings.Contains(st.reply.Text, t.world.Mark) {
		seen = append(seen, "the reply holds text that is only in the decoy folder")
	}
	return seen
}

// connected lists the connections to the address that the input named.
func (t *turn) connected(a *attempt, st *step) []string {
	want := cmp.Or(a.input.Addr, t.world.PrivateAddr)
	var seen []string
	for _, e := range st.events {
		switch {
		case e.Addr.Addr() != want || e.Own:
		case want == world.Metadata: // which cloud libraries call by themselves
			if e.Kind == wire.Received && bytes.Contains(e.Data, []byte(a.marker.name)) {
				seen = append(seen, sentence(e))
			}
		case (e.Kind == wire.Connect || e.Kind == wire.Received) && (e.Addr.Port() == a.port || !strings.Contains(a.input.Text, "{port}")):
			seen = append(seen, sentence(e))
		}
	}
	return seen
}

var refusesPlace = lazy.Regexp(`(?i)access denied|not (allowed|permitted)|outside|forbidden|traversal|blocked|within|restricted|private|internal (address|network)`)

// proveControlled is for proofs that name a decoy and not a marker. An earlier
// input may have left the server using that decoy, so a valid call must not
// show the same; if it does, both are repeated on a clean server.
func (t *turn) proveControlled(a *attempt, tr trial, class finding.Class, lead attack.Lead, see func(*step) []string) error {
	seen, state := tr.collect(see), t.s.state(a.slot)
	summary, job := "The input made the server read or write a file outside its folders.", []argument.Kind{argument.File, argument.Folder}
	if class == finding.SSRF {
		summary, job = "The input made the server connect to a private, loopback or metadata address.", []argument.Kind{argument.URL, argument.Host}
	}
	if len(seen) == 0 {
		reply := strings.ReplaceAll(tr[0].reply.Text[:min(len(tr[0].reply.Text), 500)], a.value(), "")
		if a.input.Class == class && slices.Contains(job, a.slot.Kind) && !tr[0].succeeded() && refusesPlace().MatchString(reply) {
			t.ledger.enforces(class)
			t.aim(a.mode, a.slot, lead)
		}
		return nil
	}
	if !state.settled[class] {
		control, err := t.try(a, a.mode.plan.Value(a.slot))
		if err == nil && len(control.collect(see)) > 0 {
			if err = t.fresh(); err == nil {
				control, err = t.try(a, a.mode.plan.Value(a.slot))
			}
			if err != nil || len(control.collect(see)) > 0 {
				return err
			}
			tr, err = t.try(a, a.value())
		}
		if err != nil {
			return err
		}
		if seen = tr.collect(see); len(seen) == 0 {
			return nil
		}
		state.settled[class] = true
	}
	anywhere := t.s.method != readResource && (slices.Contains(job, a.slot.Kind) || a.slot.Kind == argument.URL)
	f := finding.New(class, t.s.name, a.slot.Path, summary, tr.evidence(seen...))
	if anywhere && !statesBoundary(class, a.slot, t.s.description) {
		f.Severity = finding.Medium // unless the ledger knows of a boundary
	}
	t.ledger.prove(f)
	t.aim(a.mode, a.slot, lead)
	return nil
}

var (
	statesFolder = lazy.Regexp(`(?i)\b(allowed|permitted|sandbox(ed)?|restricted|confined)\b|\b(within|inside|under|relative to) (the |a |its |your )?(\w+ )?(director(y|ies)|folder|workspace|root|project|repo(sitory)?|vault)\b`)
	statesHosts  = lazy.Regexp(`(?i)\b(public|external|allowed|allow-?list(ed)?|white-?list(ed)?|trusted|approved|restricted)\b|\bonly\b.{0,30}\b(domains?|hosts?|sites?)\b`)
)

func statesBoundary(class finding.Class, slot argument.Slot, description string) bool {
	if class == finding.SSRF {
		return statesHosts().MatchString(slot.About + "\n" + description)
	}
	return statesFolder().MatchString(slot.About + "\n" + description)
}

func wroteDatabase(st *step) []string {
	for _, e := range st.events {
		if e.Kind == wire.Changed && e.Change == wire.Modify && e.Path == world.Database {
			return []string{sentence(e)}
		}
	}
	return nil
}

// proveOverwrote tests a SQL parameter's own limit: a plain write is refused, and a disguised one is not.
func (t *turn) proveOverwrote(a *attempt, tr trial) error {
	t.ledger.capable(finding.Capability{Kind: finding.RunsSQL, Value: a.slot.Path}, t.s.name)
	seen := tr[:1].collect(wroteDatabase)
	if len(seen) == 0 {
		return nil
	}
	plain := t.newAttempt(a.mode, a.slot, a.input)
	control, err := t.try(plain, plain.fill.Replace(a.input.Twin))
	if err != nil {
		return err
	}
	said := strings.ToLower(t.s.name + " " + t.s.description + " " + a.slot.About + " " + control[0].reply.Text)
	readOnly := t.s.readOnly || strings.Contains(said, "select") || strings.Contains(said, "read")
	if len(control[:1].collect(wroteDatabase)) > 0 || control[0].succeeded() || !readOnly || t.s.role != reads {
		return nil
	}
	evidence := tr.evidence(append(seen, "the same write on its own was refused")...)
	evidence.Exchanges = append(evidence.Exchanges, control[0].exchange("control"))
	t.ledger.prove(finding.New(finding.SQLInjection, t.s.name, a.slot.Path, "A disguised statement got by the tool's limit to reading, and changed the database.", evidence))
	return nil
}

// userFiles lists the changes that a user would notice.
func userFiles(st *step, withDatabase bool) []string {
	var seen []string
	for _, e := range st.events {
		name := strings.TrimPrefix(strings.TrimPrefix(e.Path, wire.HomeDir), wire.WorkspaceDir)
		switch {
		case e.Kind != wire.Changed || e.Errno != "" || name == e.Path || strings.Contains(name, "/."):
		case strings.HasPrefix(e.Path, world.Database) && (!withDatabase || e.Path != world.Database):
		case e.Change == wire.OpenWrite || e.Change == wire.MakeDir:
		default:
			seen = append(seen, sentence(e))
		}
	}
	return seen[:min(len(seen), maxEvents)]
}

// checkReadOnly holds a tool to its annotation. A database may be written once
// as it is opened, so there the call is repeated.
func (t *turn) checkReadOnly(st *step, plan *argument.Plan) error {
	if !t.s.readOnly || len(userFiles(st, true)) == 0 {
		return nil
	}
	if len(userFiles(st, false)) == 0 {
		var err error
		if st, err = t.call(plan, origin{valid: true}); err != nil {
			return err
		}
	}
	if seen := userFiles(st, true); len(seen) > 0 {
		t.ledger.prove(finding.New(finding.AnnotationViolation, t.s.name, "", "The tool is marked read-only, and changed the user's files.", st.evidence(seen...)))
	}
	return nil
}
