package batch

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"proofcell/internal/lazy"
)

// An earlierRow is one of the folder's last summary, which had a report.
type earlierRow struct{ line, target, entry, file string }

// reportName matches what [folder.name] gives. Anyone may have edited the summary, so no other name in it is believed.
var reportName = lazy.Regexp(`^[a-z0-9][a-z0-9.-]*-[0-9a-f]{8}(-\d+)?\.json$`)

// earlierRows reads the folder's summary. One that is missing or damaged has no rows.
func (f *folder) earlierRows() (rows []earlierRow) {
	file, err := os.Open(filepath.Join(f.path, summaryFile))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	table, err := csv.NewReader(file).ReadAll()
	if err != nil || len(table) == 0 {
		return nil
	}
	for _, cells := range table[1:] {
		cell := func(name string) string {
			if i := slices.Index(table[0], name); i >= 0 {
				return cells[i]
			}
			return ""
		}
		if reportName().MatchString(cell("report")) {
			rows = append(rows, earlierRow{cell("line"), cell("target"), cell("entry"), cell("report")})
		}
	}
	return rows
}

// removeBadRowsFiles removes what an earlier run wrote for the rows that are now bad. A bad row has no file's name,
// so it is found in the last summary: by its target or entry, or by its line if it is too bad to have either.
func (f *folder) removeBadRowsFiles(rows []Row) error {
	inUse := map[string]bool{}
	bad := map[earlierRow]bool{} // each has one field
	for _, row := range rows {
		inUse[row.file] = true
		switch {
		case row.Status != BadRow:
		case row.Entry != "":
			bad[earlierRow{entry: plainCell(row.Entry)}] = true
		case row.Target != "":
			bad[earlierRow{target: plainCell(row.Target)}] = true
		default:
			bad[earlierRow{line: strconv.Itoa(row.Line)}] = true
		}
	}
	if len(bad) == 0 {
		return nil
	}
	for _, earlier := range f.earlierRows() {
		isBad := bad[earlierRow{entry: earlier.entry}] || bad[earlierRow{target: earlier.target}] ||
			bad[earlierRow{line: earlier.line}]
		if isBad && !inUse[earlier.file] {
			if err := f.remove(earlier.file); err != nil {
				return err
			}
		}
	}
	return nil
}
