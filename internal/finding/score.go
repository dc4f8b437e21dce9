package finding

import (
	"math"
	"slices"
)

// penalties are what the worst confirmed finding of a class takes off the score.
var penalties = map[Severity]float64{Low: 0.5, Medium: 1.5, High: 4, Critical: 8}

const (
	suspectedShare   = 0.2 // of the penalty, for a class with nothing confirmed that is as bad
	suspectedCap     = 2   // for all such classes together
	executionPenalty = 4   // for running any command or code by design
)

// Score rates a server from 0 to 10, where 10 is clean, and names its risk.
// The risk is the worst confirmed severity, and at least high with free execution.
func Score(findings []Finding, capabilities []Capability) (float64, Severity) {
	confirmed, suspected, risk := map[Class]float64{}, map[Class]float64{}, Low
	for _, f := range findings {
		if f.Confidence != Confirmed {
			suspected[f.Class] = max(suspected[f.Class], suspectedShare*penalties[f.Severity])
			continue
		}
		confirmed[f.Class] = max(confirmed[f.Class], penalties[f.Severity])
		if f.Severity.Rank() > risk.Rank() {
			risk = f.Severity
		}
	}
	score, doubt := 10.0, 0.0
	for _, about := range classes {
		score -= confirmed[about.Class]
		doubt += max(0, suspected[about.Class]-confirmed[about.Class])
	}
	score -= min(doubt, suspectedCap)
	if slices.ContainsFunc(capabilities, func(c Capability) bool { return c.Free }) {
		score -= executionPenalty
		if risk != Critical {
			risk = High
		}
	}
	return math.Round(10*max(0, score)) / 10, risk
}
