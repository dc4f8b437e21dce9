// Package progress shows what a command is doing, on standard error.
package progress

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"proofcell/internal/inert"
)

// A Display keeps one line up to date on a terminal, and prints a line for
// each step anywhere else. It is safe for concurrent use.
type Display struct {
	out   *os.File
	live  bool
	quiet bool
	began time.Time

	mu          sync.Mutex
	step, count string
	frame       int
	timer       *time.Timer
	tallied     time.Time
}

// New returns a display that writes to out, or nowhere if quiet.
func New(out *os.File, quiet bool) *Display {
	return &Display{out: out, quiet: quiet, began: time.Now(), live: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Step names what is being done now.
func (d *Display) Step(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.step, d.count = inert.Line(inert.Clip(text, 300)), ""
	switch {
	case d.quiet:
	case !d.live:
		_, _ = fmt.Fprintln(d.out, "proofcell:", d.step)
	case d.timer == nil:
		d.timer = time.AfterFunc(0, d.draw)
	}
}

// Count says how far the step has come. Only a terminal shows it.
func (d *Display) Count(done, total int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count = fmt.Sprintf(" %d/%d", done, total)
}

func (d *Display) draw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer == nil {
		return
	}
	d.frame++
	line := []rune(fmt.Sprintf("%c %3.0fs %s%s", `|/-\`[d.frame%4], time.Since(d.began).Seconds(), d.step, d.count))
	if width, _, err := term.GetSize(int(d.out.Fd())); err == nil && width > 0 && len(line) >= width {
		line = line[:width-1]
	}
	_, _ = fmt.Fprint(d.out, "\r\x1b[K", string(line))
	d.timer.Reset(120 * time.Millisecond)
}

// Clear takes the line away, until the next Step.
func (d *Display) Clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
		_, _ = fmt.Fprint(d.out, "\r\x1b[K")
	}
}
