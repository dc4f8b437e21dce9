package check

import (
	"slices"
	"strings"

	"proofcell/internal/finding"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/experiment"
	"proofcell/probe/internal/trace"
)

var denialOfService = Check{
	Class: finding.Define(finding.About{
		Class:        finding.DenialOfService,
		Order:        150,
		Severity:     finding.Medium,
		CWE:          "CWE-400",
		OWASP:        "MCP05:2025",
		Meaning:      "One input ends or hangs the server.",
		Remedy:       "Check the input, bound the work, and answer with an error instead of failing.",
		FollowsInput: true,
	}),
	Inputs: []*Input{
		{Name: "empty", Fits: Always},
		{Name: "control-characters", Fits: Always, Text: "{v}\x00%n%zz\u00e9\U0001F600(["},
		{Name: "backtracking", Fits: Always, Text: strings.Repeat("a", 48) + "!"},
		{Name: "long", Fits: Always, Text: strings.Repeat("[", 20_000) + strings.Repeat("A", 50_000)},
	},
	Covers: []argument.Kind{argument.SQL},
	Prove: func(c *Case) error {
		trial, err := c.Run(c.Attempt.Request(c.Attempt.Template))
		if err == nil && trial.Fatal() {
			_, err = repeatFatal(c, trial)
		}
		return err
	},
	Suspects: func(b Batch) bool { return slices.ContainsFunc(b.Calls, (*trace.Trace).Fatal) },
}

// repeatFatal is for an input of any class that ended the server. It repeats the input
// on a new one, after a harmless control, and returns that trial if the server lived.
func repeatFatal(c *Case, first trace.Trial) (trace.Trial, error) {
	a := c.Attempt
	if c.Valid.Fatal() {
		return nil, nil // valid calls end it as well, so the input is not the cause
	}
	if c.Known.Settled[finding.DenialOfService] && first.Last().Fate != trace.Limited {
		// This only adds the input's name to the finding that is known.
		c.outcome.Report(finding.Finding{
			Class:     finding.DenialOfService,
			Tool:      c.Tool.Name,
			Parameter: c.Slot.Path,
			Evidence:  finding.Evidence{Inputs: []string{a.Input}},
		})
		return nil, nil
	}
	again, control, err := experiment.AfterControl(c.Run, a.Request(a.Template), experiment.Request{Value: c.Value})
	if err != nil || again == nil || !again.Fatal() {
		return again, err
	}
	last := again.Last()
	if last.Fate == trace.Limited {
		c.outcome.Trouble = "on the input " + a.Input + ", " + last.Obstacle()
		return nil, nil
	}
	c.Known.Settled[finding.DenialOfService] = true
	evidence := again.Evidence(last.Outcome()+", in two cells", "a valid call just before was answered")
	evidence.Exchanges = append(evidence.Exchanges, control.Exchange("control"))
	c.outcome.Report(c.finding(finding.DenialOfService, "One input ends or hangs the whole server.", evidence))
	return nil, nil
}
