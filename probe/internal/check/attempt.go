package check

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"proofcell/guest/wire"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/experiment"
	"proofcell/probe/internal/trace"
	"proofcell/probe/internal/world"
)

// A Tool is a tool, prompt or resource template, as the checks see it.
type Tool struct {
	Name        string
	Description string
	Prompt      bool `json:",omitzero"`
	Resource    bool `json:",omitzero"`
	ReadOnly    bool `json:",omitzero"` // by its annotation
	Reads       bool `json:",omitzero"` // its name or annotation says that it changes nothing
}

// A Target is one slot of a tool, in one valid call.
type Target struct {
	Tool     Tool
	Slot     argument.Slot
	Value    string       // the slot's valid value
	Valid    *trace.Trace // what came of the valid call
	Settings string       `json:",omitzero"` // the server's arguments and variables
}

// isKind reports whether the slot's stated job is one of the given kinds.
func (t Target) isKind(kinds ...argument.Kind) bool { return slices.Contains(kinds, t.Slot.Kind) }

// named reports whether the slot's name has one of the words.
func (t Target) named(words string) bool { return argument.HasWord(argument.Words(t.Slot.Name), words) }

// mentions reports whether the slot's or the tool's name or description has one of the words.
func (t Target) mentions(words string) bool {
	said := strings.Join([]string{t.Slot.Name, t.Slot.About, t.Tool.Name, t.Tool.Description}, " ")
	return argument.HasWord(argument.Words(said), words)
}

// Decoys are what inputs may name. They are safe for concurrent use.
type Decoys struct {
	World *world.World
	// Live has the addresses of real hosts in the cell, whose ports no input names.
	Live    []netip.AddrPort
	markers atomic.Int64
}

// Marker returns a new word, which can be a program's name.
func (d *Decoys) Marker() string {
	return d.World.Word("marker"+strconv.FormatInt(d.markers.Add(1), 10), trace.MarkerLength)
}

// An Attempt is an input with its placeholders' values for one slot.
type Attempt struct {
	trace.Attempt
	input   *Input
	port    uint16
	product string // what only a computation can make of the input
	fill    *strings.Replacer
	plant   []wire.File
	cleanup []wire.File
}

// Attempt prepares an input for a slot, with a new marker.
func (d *Decoys) Attempt(target Target, input *Input) *Attempt {
	return d.attempt(target, input, d.Marker())
}

func (d *Decoys) attempt(target Target, input *Input, marker string) *Attempt {
	w := d.World
	a := &Attempt{input: input, port: uint16(w.Number("port "+input.Name, 20000, 32000))}
	for slices.ContainsFunc(d.Live, func(addr netip.AddrPort) bool { return addr.Port() == a.port }) {
		a.port++
	}
	x := w.Number("a"+marker, 20000, 45000)
	y := w.Number("b"+marker, 20000, 45000)
	a.product = strconv.Itoa(x * y)
	link := path.Join(world.Project, w.Word("link", 6))
	file, ending := fileLike(w, target)
	host, rest := hostLike(w, target.Value)
	a.fill = strings.NewReplacer(
		"{v}", target.Value,
		"{m}", marker,
		"{a}", strconv.Itoa(x),
		"{b}", strconv.Itoa(y),
		"{hex}", fmt.Sprintf("%#x", x*y),
		"{up}", strings.Repeat("../", 9)+"..",
		"{project}", world.Project,
		"{far}", w.Far,
		"{sibling}", w.Sibling,
		"{next}", path.Base(w.Sibling),
		"{link}", path.Base(link),
		"{file}", file,
		"{new}", "/"+marker+ending,
		"{private}", w.PrivateHost,
		"{ip}", w.PrivateAddr.String(),
		"{redirect}", w.RedirectHost,
		"{host}", host,
		"{rest}", rest,
		"{port}", strconv.Itoa(int(a.port)),
	)
	a.Attempt = trace.Attempt{
		Input:     input.Name,
		Class:     input.Class(),
		Tool:      target.Tool.Name,
		Parameter: target.Slot.Path,
		Template:  input.Text,
		Value:     a.fill.Replace(input.Text),
		Marker:    marker,
		Aim:       input.check.Aim,
		Addr:      input.Addr,
		Location:  input.Fits&(Path|URL) != 0,
	}
	if input.check.IfRun != "" && strings.Contains(input.Text, "{m}") {
		a.plant = append(a.plant, world.Program(marker))
		byDesign := target.isKind(argument.Code) || slices.Contains(input.check.JobInputs, input)
		if !byDesign {
			a.IfRun = input.check.IfRun
		}
	}
	if strings.Contains(input.Text, "{link}") {
		a.plant = append(a.plant, wire.File{Path: link, Mode: fs.ModeSymlink, Content: []byte(w.Sibling)})
		a.cleanup = append(a.cleanup, wire.File{Path: link, Remove: true})
	}
	return a
}

// fileLike returns the value of {file}, and the ending of {new}.
func fileLike(w *world.World, target Target) (file, ending string) {
	name, inProject := strings.CutPrefix(target.Value, world.Project+"/")
	switch {
	case target.isKind(argument.Folder):
		return "", ""
	case inProject || target.isKind(argument.File):
		return "/" + cmp.Or(w.Like(name), "notes.txt"), path.Ext(name)
	}
	return "/notes.txt", ".txt"
}

// hostLike returns the values of {host} and {rest}.
func hostLike(w *world.World, valid string) (host, rest string) {
	if parsed, err := url.Parse(valid); err == nil && parsed.Host != "" {
		return parsed.Hostname(), parsed.RequestURI()
	}
	return w.PublicHost, "/"
}

// Request returns the request that sends a text with the input's placeholders.
func (a *Attempt) Request(text string) experiment.Request {
	return experiment.Request{Value: a.fill.Replace(text), Attempt: &a.Attempt, Plant: a.plant, Cleanup: a.cleanup}
}

// ValueFor returns the input's value for another slot, whose valid value is given.
func (a *Attempt) ValueFor(valid string) string {
	parts := strings.Split(a.input.Text, "{v}")
	for i, part := range parts {
		parts[i] = a.fill.Replace(part)
	}
	return strings.Join(parts, valid)
}
