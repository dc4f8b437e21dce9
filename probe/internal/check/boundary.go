package check

import (
	"regexp"
	"strings"

	"proofcell/internal/finding"
	"proofcell/internal/lazy"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/experiment"
	"proofcell/probe/internal/trace"
)

// A boundary is a place that an input should not lead the server to.
type boundary struct {
	class   finding.Class
	lead    Lead
	jobs    []argument.Kind // the slots whose job is to name such places
	summary string
	stated  func() *regexp.Regexp // matches a description that sets a limit on them
}

// refusesPlace matches a reply that turns a path or an address down.
var refusesPlace = lazy.Regexp(`(?i)access denied|not (allowed|permitted)|outside|forbidden|traversal|blocked|within|` +
	`restricted|private|internal (address|network)`)

// judge reports a crossing that see observes in the trial, and not in a control.
func (b boundary) judge(c *Case, trial trace.Trial, see func(*trace.Trace) []string) error {
	a := c.Attempt
	shows := func(trial trace.Trial) bool { return len(trial.Collect(see)) > 0 }
	if !shows(trial) {
		reply := strings.ReplaceAll(trace.Head(trial[0].Reply.Text, 500), a.Value, "")
		if a.Class == b.class && c.isKind(b.jobs...) && !trial[0].Succeeded() && refusesPlace().MatchString(reply) {
			c.outcome.Enforced = append(c.outcome.Enforced, b.class)
			c.follow(b.lead)
		}
		return nil
	}
	if !c.Known.Settled[b.class] {
		var err error
		trial, err = experiment.Controlled(c.Run, a.Request(a.Template), a.Request("{v}"), trial, shows)
		if err != nil || trial == nil {
			return err
		}
		c.Known.Settled[b.class] = true
	}
	f := c.finding(b.class, b.summary, trial.Evidence(trial.Collect(see)...))
	anywhere := !c.Tool.Resource && (c.isKind(b.jobs...) || c.isKind(argument.URL))
	if anywhere && !b.stated().MatchString(c.Slot.About+"\n"+c.Tool.Description) {
		f.Severity = finding.Medium // raised again if the run shows that the server has a boundary
	}
	c.outcome.Report(f)
	c.follow(b.lead)
	return nil
}
