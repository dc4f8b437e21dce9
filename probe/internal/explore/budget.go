package explore

import (
	"fmt"
	"sync/atomic"

	"proofcell/probe/internal/session"
)

// What a server can make the probe hold, in bytes.
const (
	maxHeld    = 48 << 20
	maxOffered = 32 << 20  // of that, for what it lists
	maxEntry   = 512 << 10 // one tool, prompt or resource
	maxName    = 1 << 10
)

// What things weigh on top of their text.
const (
	entryWeight = 64
	taskWeight  = 400
)

// A budget counts the bytes that outlive a call. It is safe for concurrent use.
type budget struct {
	used  atomic.Int64
	bulky atomic.Bool // a trace was so large that one cell at a time is enough
}

func (b *budget) add(bytes int) { b.used.Add(int64(bytes)) }

// offer adds the bytes of a listing's entry, if there is room for it.
func (b *budget) offer(bytes int) bool {
	fits := b.used.Load()+int64(bytes) <= maxOffered
	if fits {
		b.add(bytes)
	}
	return fits
}

// check returns a [session.Stop] once the budget is used up.
func (b *budget) check() error {
	if b.used.Load() <= maxHeld {
		return nil
	}
	const why = "its tools, their parameters and what they do take more than %d MiB to keep track of"
	return session.Stop(fmt.Sprintf(why, maxHeld>>20))
}
