package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/internal/report/internal/phrase"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	// GitHub shows 5,000 results of a run, and takes 10 MB after gzip.
	maxResults = 5000
	maxMessage = 1500
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version,omitempty"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations [1]struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	} `json:"invocations"`
	Columns string        `json:"columnKind"`
	Results []sarifResult `json:"results"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifNotification struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifResult struct {
	RuleID       string           `json:"ruleId"`
	RuleIndex    int              `json:"ruleIndex"`
	Level        string           `json:"level"`
	Message      sarifText        `json:"message"`
	Locations    [1]sarifLocation `json:"locations"`
	Fingerprints struct {
		Primary string `json:"primaryLocationLineHash"` // the only one that GitHub reads
	} `json:"partialFingerprints"`
	Suppressions []sarifSuppression `json:"suppressions"` // all results of a run have the list, or none

	rule sarifRule
}

type sarifSuppression struct {
	Kind          string `json:"kind"`
	Status        string `json:"status"`
	Justification string `json:"justification"`
}

// writeSARIF writes one run however many reports there are, since GitHub takes only one for a tool and category.
func writeSARIF(w io.Writer, set Set) error {
	repo, err := openRepository(set)
	if err != nil {
		return err
	}
	run := sarifRun{Columns: "unicodeCodePoints", Results: []sarifResult{}}
	driver, invocation := &run.Tool.Driver, &run.Invocations[0]
	driver.Name, driver.Rules, invocation.Successful = "proofcell", []sarifRule{}, true
	notify := func(text string) {
		if len(invocation.Notifications) < maxResults/10 {
			invocation.Notifications = append(invocation.Notifications, sarifNotification{"warning", message(text)})
		}
	}
	for _, r := range set.Reports {
		driver.Version = r.Audit.Version
		run.Results = append(run.Results, resultsOf(r, repo)...)
		for _, destination := range r.Sandbox.Live {
			notify(r.Title() + ": live: it could reach the real " + destination)
		}
		if network := r.Sandbox.Network; network != "" {
			notify(r.Title() + ": tunnel on the network " + network)
		}
		for _, layer := range r.Coverage.NotRun {
			notify(r.Title() + ": " + string(layer.Layer) + " was not run: " + layer.Reason)
		}
		for _, warning := range r.Warnings {
			notify(r.Title() + ": " + warning)
		}
	}
	levels := []string{"error", "warning", "note"}
	slices.SortStableFunc(run.Results, func(a, b sarifResult) int { return slices.Index(levels, a.Level) - slices.Index(levels, b.Level) })
	if more := len(run.Results) - maxResults; more > 0 {
		run.Results = run.Results[:maxResults]
		invocation.Notifications = append(invocation.Notifications,
			sarifNotification{"warning", message(fmt.Sprintf("Left out: %s of the lowest levels. The JSON report has all.", phrase.Count(more, "result")))})
	}
	for i := range run.Results {
		result := &run.Results[i]
		if result.RuleIndex = slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == result.RuleID }); result.RuleIndex < 0 {
			result.RuleIndex, driver.Rules = len(driver.Rules), append(driver.Rules, result.rule)
		}
	}
	return report.Encode(w, sarifLog{sarifSchema, "2.1.0", []sarifRun{run}})
}

func resultsOf(r *report.Report, repo repository) []sarifResult {
	var results []sarifResult
	locate := repo.locator(r.Target)
	add := func(rule sarifRule, level, id string, evidence finding.Evidence, text sarifText) *sarifResult {
		result := sarifResult{RuleID: rule.ID, Level: level, Message: text, Locations: [1]sarifLocation{locate(evidence)}, rule: rule}
		result.Suppressions = []sarifSuppression{}
		sum := sha256.Sum256([]byte(r.Target.Entry + "\x00" + id))
		result.Fingerprints.Primary = fmt.Sprintf("%x:1", sum[:8])
		results = append(results, result)
		return &results[len(results)-1]
	}
	if r.Verdict == report.Inconclusive {
		add(inconclusiveRule(), "error", cmp.Or(r.Target.Name, r.Target.Ref), finding.Evidence{},
			message("The audit of "+inert.Clip(r.Title(), 200)+" is inconclusive.", r.Reason))
	}
	for _, f := range r.Findings {
		rule := ruleOf(f)
		level := rule.Default.Level
		if r.Fails(f) {
			level = "error"
		} else if level == "error" {
			level = "warning"
		}
		lines := []string{report.Subject(f) + ": " + f.Summary, "Finding " + f.ID + " in " + r.Title() + ".", phrase.Prefixed("Accepted ", acceptance(f)), "Remedy: " + f.Remedy}
		for _, fact := range Timeline(f) {
			lines = append(lines, fact.Label+": "+inert.Clip(fact.Text, 240))
		}
		result := add(rule, level, f.ID, f.Evidence, message(lines...))
		if f.Accepted != nil {
			result.Suppressions = []sarifSuppression{{"external", "accepted", inert.Line(inert.Clip("Accepted "+acceptance(f), 400))}}
		}
	}
	return results
}

// message joins as many lines as fit, with SARIF's escapes for links and placeholders.
func message(lines ...string) sarifText {
	escapes := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	var text string
	for _, line := range lines {
		line = escapes.Replace(inert.Clip(inert.Line(inert.Clip(line, 500)), 600))
		if len(text)+len(line) >= maxMessage {
			break
		}
		text = phrase.Join("\n", text, line)
	}
	return sarifText{text}
}
