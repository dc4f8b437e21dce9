package config

import (
	"bytes"
	"slices"

	"proofcell/internal/lazy"
)

var (
	scriptBlock   = lazy.Regexp(`(?m)^# /// script\r?\n((?:#(?: .*)?\r?\n)*)# ///\r?$`)
	commentPrefix = lazy.Regexp(`(?m)^# ?`)
)

// ScriptMetadata returns the inline metadata of a script, as PEP 723 defines it, or nil if it has none.
func ScriptMetadata(script []byte) (Table, error) {
	m := scriptBlock().FindSubmatch(script)
	if m == nil {
		return nil, nil
	}
	return ParseTable(commentPrefix().ReplaceAll(m[1], nil))
}

// Script returns a script that has nothing but the table as its inline metadata.
func (t Table) Script() ([]byte, error) {
	text, err := t.Text()
	script := []byte("# /// script\n")
	for line := range bytes.Lines(text) {
		script = slices.Concat(script, []byte("# "), line)
	}
	return append(script, "# ///\n"...), err
}
