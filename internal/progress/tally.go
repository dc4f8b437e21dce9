package progress

import (
	"fmt"
	"time"

	"proofcell/internal/inert"
)

// tallyPause is the least time between the lines of a tally, anywhere but on a terminal.
const tallyPause = 10 * time.Second

// Tally shows how many of a long list are done, and the time left. That is judged
// by those that were worked on since the display began, and not found done.
func (d *Display) Tally(done, worked, total int) {
	d.mu.Lock()
	due := d.live || done == total || time.Since(d.tallied) >= tallyPause
	if due {
		d.tallied = time.Now()
	}
	d.mu.Unlock()
	if due {
		d.Step(tally(done, worked, total, time.Since(d.began)))
	}
}

func tally(done, worked, total int, elapsed time.Duration) string {
	text := fmt.Sprintf("%d of %d done", done, total)
	if worked == 0 || done == total {
		return text
	}
	switch left := elapsed / time.Duration(worked) * time.Duration(total-done); {
	case left < 90*time.Second:
		return fmt.Sprintf("%s, about %d s left", text, left/time.Second+1)
	case left < 90*time.Minute:
		return fmt.Sprintf("%s, about %.0f min left", text, left.Minutes())
	default:
		return fmt.Sprintf("%s, about %.1f h left", text, left.Hours())
	}
}

// Print writes a line that stays, above the one that is kept up to date. It does so even if the display is quiet.
func (d *Display) Print(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer != nil {
		_, _ = fmt.Fprint(d.out, "\r\x1b[K")
	}
	_, _ = fmt.Fprintln(d.out, "proofcell:", inert.Line(inert.Clip(text, 2000)))
}
