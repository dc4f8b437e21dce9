package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf16"

	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/textfile"
)

const maxFile = 256 << 20

// Encode writes indented JSON that is safe to show: whatever is invisible, or a
// CI runner would act on, is written as an escape.
func Encode[T any](w io.Writer, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for i, r := range string(data) {
		command := r == '#' && i > 0 && data[i-1] == '#' && slices.ContainsFunc([]string{"[", "vso[", "teamcity["}, func(start string) bool {
			return bytes.HasPrefix(data[i+1:], []byte(start))
		})
		if !command && (r == '\n' || ' ' <= r && r <= '~' || unicode.IsGraphic(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)) {
			_, _ = out.WriteRune(r) // Flush reports a failure
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			_, _ = fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	_ = out.WriteByte('\n')
	return out.Flush()
}

// Read reads a JSON report, or an array of them. Its errors are input faults.
func Read(path string) ([]*Report, error) {
	data, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, err
	}
	reports := []*Report{new(Report)}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		reports = nil
		err = textfile.JSON(data, &reports)
	} else {
		err = textfile.JSON(data, reports[0])
	}
	if err != nil {
		return nil, fault.Input("%s is not a JSON report (write one with --format json): %w", path, err)
	}
	if len(reports) == 0 {
		return nil, fault.Input("%s is an empty list, and holds no report", path)
	}
	for _, r := range reports {
		switch {
		case r == nil || r.Schema == 0 || r.Verdict == "":
			return nil, fault.Input("%s is not a proofcell report: it has no schema or no verdict", path)
		case r.Schema > Schema:
			return nil, fault.Input("%s has schema %d, and this proofcell reads up to %d: upgrade it", path, r.Schema, Schema)
		case !slices.Contains(Verdicts(), r.Verdict):
			return nil, fault.Input("%s has the verdict %.40q, which is not pass, fail or inconclusive", path, r.Verdict)
		}
		for i, f := range r.Findings {
			if f.Severity.Rank() < 0 || f.Confidence != finding.Confirmed && f.Confidence != finding.Suspected {
				return nil, fault.Input("%s: finding %d has the severity %.40q and the confidence %.40q, and one of them is unknown", path, i+1, f.Severity, f.Confidence)
			}
		}
	}
	return reports, nil
}
