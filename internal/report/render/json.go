package render

import (
	"io"

	"proofcell/internal/report"
)

func writeJSON(w io.Writer, set Set) error {
	return encodeEach(w, set, func(r *report.Report) *report.Report { return r })
}

// encodeEach writes one value for each report, in an array if the set calls for one.
func encodeEach[T any](w io.Writer, set Set, convert func(*report.Report) T) error {
	values := []T{}
	for _, r := range set.Reports {
		values = append(values, convert(r))
	}
	if !set.Several && len(values) == 1 {
		return report.Encode(w, values[0])
	}
	return report.Encode(w, values)
}
