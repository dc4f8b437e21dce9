package clientconfig

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"proofcell/internal/textfile"
)

// A File is a config as it was saved, on its way to being saved again.
// Its methods change only the command and the arguments of one entry, and return a new File.
type File struct {
	Path    string
	Saved   []byte
	Entries []Entry
}

var errUnwritable = errors.New("its command is not written in a place of its own that can be changed, " +
	"as with a YAML anchor, a text over several lines or a repeated name: write it out plainly")

// Entry returns the entry of a name.
func (f File) Entry(name string) (Entry, bool) {
	i := slices.IndexFunc(f.Entries, func(e Entry) bool { return e.Name == name })
	if i < 0 {
		return Entry{}, false
	}
	return f.Entries[i], true
}

// Protect makes the client start an entry through program, which is proofcell, under a profile.
// The entry's own command stays, as the last arguments. An error says why the entry cannot be rewritten.
func (f File) Protect(name, program, profile string) (File, error) {
	e, _ := f.Entry(name)
	guard := []string{program, "run", "--profile", profile, ReplacingFlag, "--"}
	if e.Profile == profile { // any flags that the user has added stay
		guard = slices.Concat([]string{program}, e.guard()[1:])
	}
	return f.withGuard(name, guard)
}

// Unprotect gives entries their own commands back. If the file has had no other change
// since backup was taken, which may be nil, the result is the backup to the byte.
func (f File) Unprotect(names []string, backup []byte) (File, error) {
	if original, err := Parse(f.Path, backup); err == nil {
		again, err := original.withGuardsOf(f, nil)
		if err == nil && bytes.Equal(again.Saved, f.Saved) {
			return original.withGuardsOf(f, names)
		}
	}
	var err error
	for _, name := range names {
		if f, err = f.withGuard(name, nil); err != nil {
			return File{}, err
		}
	}
	return f, nil
}

// withGuardsOf protects the entries as those of another file are protected, but for the excepted.
func (f File) withGuardsOf(other File, except []string) (_ File, err error) {
	for _, e := range other.Entries {
		if e.guard() != nil && !slices.Contains(except, e.Name) {
			if f, err = f.withGuard(e.Name, e.guard()); err != nil {
				return File{}, err
			}
		}
	}
	return f, nil
}

// withGuard returns the file with guard, which may be nil, as all that stands before an entry's own command.
func (f File) withGuard(name string, guard []string) (_ File, err error) {
	e, ok := f.Entry(name)
	switch {
	case !ok:
		return File{}, errors.New("it is no longer in the file")
	case e.declared == nil:
		return File{}, errors.New("it is a registry's listing, which no client starts: protect the client's own config")
	case e.declared.scope.included != "":
		return File{}, errors.New("it is declared in " + e.declared.scope.included + ": protect that file")
	case slices.Equal(e.guard(), guard):
		return f, nil
	case e.guard() != nil && guard != nil:
		if f, err = f.withGuard(name, nil); err != nil {
			return File{}, err
		}
		return f.withGuard(name, guard)
	}
	line, err := f.locate(e)
	if err != nil {
		return File{}, err
	}
	edits := line.lessGuard(len(e.guard()))
	if guard != nil {
		edits = line.withGuard(guard)
	}
	if len(edits) == 0 {
		return File{}, errUnwritable
	}
	changed, err := Parse(f.Path, textfile.Splice(f.Saved, edits...))
	if err != nil || !changed.differsOnlyIn(f, name, guard) {
		return File{}, errUnwritable
	}
	return changed, nil
}

// differsOnlyIn reports whether f reads as old does, but that one entry has the given guard.
func (f File) differsOnlyIn(old File, name string, guard []string) bool {
	return slices.EqualFunc(f.Entries, old.Entries, func(now, was Entry) bool {
		switch {
		case now.Name != was.Name:
			return false
		case now.Name == name:
			return slices.Equal(now.guard(), guard) && slices.Equal(now.declared.line, was.declared.line)
		}
		return was.declared == nil || now.declared != nil && bytes.Equal(now.declared.settings, was.declared.settings)
	})
}

// A writtenLine is an entry's command and arguments in the text of its file.
type writtenLine struct {
	text     []byte
	command  *written
	args     *written // nil if the entry has none
	settings object   // as they were read
}

// locate finds the command and arguments that [flattened] takes.
func (f File) locate(e Entry) (writtenLine, error) {
	text, err := textfile.Decode(f.Saved)
	if err != nil {
		return writtenLine{}, err
	}
	line := writtenLine{text: unfenced(text), settings: flattened(objectOf(e.declared.settings))}
	find := formatOf(f.Path, line.text).find
	for _, inner := range [][]string{nil, {"command"}, {"transport"}, {"config"}} {
		holder := objectOf(e.declared.settings)
		for _, name := range inner {
			holder = objectOf(holder.get(name))
		}
		for _, name := range []string{"path", "cmd", "command"} {
			if value := holder.get(name); value != nil && bytes.Equal(value, line.settings.get("command")) {
				line.command = find(line.text, slices.Concat(e.declared.scope.section, inner, []string{name}))
			}
		}
		if args := find(line.text, slices.Concat(e.declared.scope.section, inner, []string{"args"})); args != nil {
			line.args = args
		}
	}
	if line.command == nil || !line.command.isList && line.command.end == 0 {
		return writtenLine{}, errUnwritable
	}
	return line, nil
}

func quoteAll(words []string) []string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, quote(word))
	}
	return quoted
}

func (l writtenLine) at(s span) string { return string(l.text[s.start:s.end]) }

func replacement(s span, text string) textfile.Edit {
	return textfile.Edit{Start: s.start, End: s.end, Text: text}
}

// withGuard returns the edits that put a guard before the command, or none if that cannot be done.
func (l writtenLine) withGuard(guard []string) []textfile.Edit {
	words := quoteAll(guard)
	if l.command.isList {
		return []textfile.Edit{l.prepend(l.command, words)}
	}
	own := l.at(l.command.span)
	isBare := !strings.ContainsAny(own[:1], `"'`)
	if isBare && strings.ContainsAny(own, ",[]{}?") { // which YAML reads otherwise between brackets
		own = quote(optional[string](l.settings.get("command")))
	}
	program := replacement(l.command.span, words[0])
	words = append(words[1:], own)
	switch {
	case l.args == nil:
		return []textfile.Edit{program, l.command.beside("args", "["+strings.Join(words, ", ")+"]")}
	case l.args.isList:
		return []textfile.Edit{program, l.prepend(l.args, words)}
	}
	args, err := argsOf(l.settings.get("args"))
	if err != nil || l.args.end == 0 {
		return nil
	}
	list := "[" + strings.Join(slices.Concat(words, quoteAll(args)), ", ") + "]"
	return []textfile.Edit{program, replacement(l.args.span, list)}
}

func (l writtenLine) prepend(list *written, words []string) textfile.Edit {
	if len(list.items) == 0 {
		return insertion(list.start+len("["), strings.Join(words, ", "))
	}
	first := list.items[0].start
	if list.isBlock {
		gap := "\n" + lineBefore(l.text, first)
		return insertion(first, strings.Join(words, gap)+gap)
	}
	return insertion(first, strings.Join(words, ", ")+","+gapBefore(l.text, first))
}

// lessGuard returns the edits that take away a guard of some words, or none if that cannot be done.
func (l writtenLine) lessGuard(size int) []textfile.Edit {
	list := l.args
	if l.command.isList {
		list = l.command
	}
	if size == 0 || list == nil || len(list.items) < size || list.items[size-1].end == 0 {
		return nil
	}
	// Where the program has a setting of its own, the last of these items is the entry's own command.
	last := list.items[size-1]
	removal := replacement(span{list.items[0].start, last.end}, "")
	switch rest := l.text[last.end:]; {
	case len(list.items) > size:
		removal.End = list.items[size].start
	case list.isBlock:
		removal = replacement(span{list.start, last.end}, "  []")
	case bytes.HasPrefix(rest, []byte(",")):
		removal.End++
	}
	if l.command.isList {
		return []textfile.Edit{removal}
	}
	return []textfile.Edit{replacement(l.command.span, l.at(last)), removal}
}
