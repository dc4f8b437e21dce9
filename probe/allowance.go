package probe

import (
	"encoding/json"
	"fmt"
	"sync/atomic"

	"proofcell/guest/wire"
)

// What a server can make the probe hold, in bytes.
const (
	maxHeld    = 48 << 20
	maxOffered = 32 << 20  // of that, for what it lists
	maxEntry   = 512 << 10 // one tool, prompt or resource
	maxName    = 1 << 10
	// bulky is the weight of a step that is too large to have in several cells at once.
	bulky = 4 << 20
)

// What things weigh on top of their text.
const (
	entryWeight = 64
	eventWeight = 256
	taskWeight  = 400
)

// An allowance counts the bytes that outlive a step. It is safe for concurrent use.
type allowance struct{ used atomic.Int64 }

func (a *allowance) add(bytes int) { a.used.Add(int64(bytes)) }

func (a *allowance) reset() { a.used.Store(0) }

// offer adds the bytes of a listing's entry, if there is room for it.
func (a *allowance) offer(bytes int) bool {
	fits := a.used.Load()+int64(bytes) <= maxOffered
	if fits {
		a.add(bytes)
	}
	return fits
}

// check returns a [stopError] once the allowance is used up.
func (a *allowance) check() error {
	if a.used.Load() <= maxHeld {
		return nil
	}
	return stopError{fmt.Sprintf("its tools, their parameters and what they do take more than %d MiB to keep track of", maxHeld>>20)}
}

func (s *step) weight() int {
	if s == nil {
		return 0
	}
	weight := 2*eventWeight + len(s.params) + len(s.reply.Raw) + len(s.reply.Text) + weightOf(s.events)
	for _, request := range s.aside.Requests {
		weight += len(request.Text)
	}
	return weight
}

func weightOf(events []wire.Event) (weight int) {
	for _, e := range events {
		weight += eventWeight + len(e.Path) + len(e.From) + len(e.Host) + len(e.Data)
		for _, arg := range e.Argv {
			weight += 16 + len(arg)
		}
	}
	return weight
}

// writtenSize estimates the bytes of a JSON value in a report, where it is
// indented and escaped. Nesting can make that thousands of times its own size.
func writtenSize(value json.RawMessage) (size int) {
	depth, quoted := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case quoted && c == '\\':
			i, size = i+1, size+2
		case c == '"':
			quoted, size = !quoted, size+1
		case c == '<' || c == '>' || c == '&' || c == 0x7f:
			size += len(`\u003c`)
		case c > 0x7f:
			size += 2
		case quoted:
			size++
		case c == '{' || c == '[':
			depth++
			size += 4*depth + 4 // its line, and that of its end
		case c == '}' || c == ']':
			depth--
		case c == ',':
			size += 2*depth + 2
		default:
			size++
		}
	}
	return size
}
