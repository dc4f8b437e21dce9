package list

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"proofcell/internal/clientconfig"
)

// A listing is what the MCP registry says of one version of a server.
type listing struct {
	Status   string
	IsLatest *bool
}

// isListing reports whether an object is a server.json, bare or as the registry wraps it.
func isListing(fields map[string]json.RawMessage) bool {
	described := fields["packages"] != nil || fields["remotes"] != nil || fields["$schema"] != nil
	mayBeOne := fields["description"] != nil && fields["version"] != nil
	l, _ := layoutOf(slices.Collect(maps.Keys(fields))) // a row with a field twice is still a row
	_, isRow := l["target"]
	return bytes.HasPrefix(fields["server"], []byte("{")) || described && fields["target"] == nil || mayBeOne && !isRow
}

var errCutShort = errors.New("the export is not whole: its last page ends on a cursor. " +
	"Ask the registry for ?cursor= that value, and append each page, in order, until one has no cursor")

// endPage notes whether a page of an export, which starts at a line, says that another follows.
func (r *reader) endPage(raw json.RawMessage, line int) {
	type cursor struct {
		Next      string `json:"nextCursor"`
		OlderNext string `json:"next_cursor"`
	}
	var page struct {
		cursor
		Metadata cursor
	}
	_ = json.Unmarshal(raw, &page) // a field of another type is no cursor
	r.cutAt = 0
	if page.cursor != (cursor{}) || page.Metadata != (cursor{}) {
		r.cutAt = line + bytes.Count(raw, []byte("\n"))
	}
}

func (r *reader) addListing(line int, raw json.RawMessage, fields map[string]json.RawMessage) {
	var meta struct {
		Official listing `json:"io.modelcontextprotocol.registry/official"`
	}
	if json.Unmarshal(fields["_meta"], &meta) == nil {
		r.listings[len(r.Rows)] = meta.Official
	}
	row := Row{Line: line}
	row.Entry, row.Err = clientconfig.ParseServerJSON(raw)
	r.Rows = append(r.Rows, row)
}

// dropSuperseded leaves out what the registry has deleted, and the older versions of a server whose latest is listed.
func (r *reader) dropSuperseded() {
	latest := map[string]bool{}
	for i, l := range r.listings {
		if l.IsLatest != nil && *l.IsLatest {
			latest[r.Rows[i].Entry.Name] = true
		}
	}
	kept := r.Rows[:0]
	for i, row := range r.Rows {
		if l := r.listings[i]; l.Status != "deleted" && (l.IsLatest == nil || *l.IsLatest || !latest[row.Entry.Name]) {
			kept = append(kept, row)
		}
	}
	if dropped := len(r.Rows) - len(kept); dropped > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("left out, as deleted or as older versions: %d", dropped))
	}
	r.Rows = kept
}
