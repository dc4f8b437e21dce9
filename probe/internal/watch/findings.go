package watch

import (
	"slices"
	"strings"

	"proofcell/internal/finding"
)

const maxFindings = 2000

// findings holds one finding for each class, tool and parameter: the surest and worst.
type findings struct {
	list     []finding.Finding
	overfull bool
}

func (all *findings) add(f finding.Finding) {
	anyTool := f.Class.About().AnyTool || leaksToHost(f)
	i := slices.IndexFunc(all.list, func(old finding.Finding) bool {
		return old.Class == f.Class && old.Parameter == f.Parameter && (old.Tool == f.Tool || anyTool)
	})
	alike := func(old finding.Finding) bool { return old.Class == f.Class && old.Severity == f.Severity }
	switch {
	case i >= 0:
		all.list[i] = merge(all.list[i], f)
	case len(all.list) < maxFindings || !slices.ContainsFunc(all.list, alike): // a flood must not crowd out another class
		all.list = append(all.list, f)
	default:
		all.overfull = true
	}
}

// merge returns the surer or worse of two findings with one root cause, with the inputs that showed it.
func merge(old, f finding.Finding) finding.Finding {
	surer := old.Confidence != finding.Confirmed
	worse := f.Severity.Rank() > old.Severity.Rank()
	if f.Confidence == finding.Confirmed && (surer || worse) {
		return f
	}
	if f.Confidence == finding.Suspected && old.Confidence != finding.Suspected {
		return old
	}
	for _, name := range f.Evidence.Inputs {
		aimed := f.Class.FollowsInput() || strings.HasPrefix(name, string(f.Class))
		if aimed && !slices.Contains(old.Evidence.Inputs, name) {
			old.Evidence.Inputs = append(old.Evidence.Inputs, name)
		}
	}
	return old
}

// rootCauses leaves out the findings that follow from others.
func (all *findings) rootCauses() []finding.Finding {
	var causes []finding.Finding
	for _, f := range all.list {
		if !slices.ContainsFunc(all.list, func(cause finding.Finding) bool { return explains(cause, f) }) {
			causes = append(causes, f)
		}
	}
	return causes
}

func explains(cause, f finding.Finding) bool {
	if cause.Tool != f.Tool {
		return false
	}
	sameSlot := cause.Parameter == f.Parameter && cause.Confidence == finding.Confirmed
	return leaksAnyway(cause, f) || sameSlot && slices.Contains(cause.Class.About().Explains, f.Class)
}
