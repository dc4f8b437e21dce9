package mcp

import "sync"

// maxAside bounds, in bytes, each part of an Aside. Every entry of a list is
// charged entryCost on top of its text, so that empty ones are bounded too.
const (
	maxAside  = 1 << 20
	entryCost = 64
)

// An Aside is what a server said besides its replies.
type Aside struct {
	Stray       string    // output that is not the protocol
	Logs        []string  // the text of log and progress notifications
	Requests    []Request // sampling and elicitation, also from input_required results
	Late        []string  // the text of replies that no call waited for any more
	ListChanged bool      // it announced a change of its tools, resources or prompts
	Dropped     int       // lines, entries and answers that a bound cut or left out
}

// A Request is something that the server asked of the model or the user.
type Request struct {
	Method string // "sampling/createMessage" or "elicitation/create"
	Text   string
}

// Aside returns what has collected since it was last called.
func (c *Client) Aside() Aside { return c.aside.take() }

type asideBuffer struct {
	mu    sync.Mutex
	aside Aside
	stray []byte
	used  asideUse
}

// Each list has its own budget, so a flood of logs cannot push out a request.
type asideUse struct{ logs, requests, late int }

func (a *asideBuffer) take() Aside {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.aside
	taken.Stray = string(a.stray)
	a.aside, a.stray, a.used = Aside{}, nil, asideUse{}
	return taken
}

func (a *asideBuffer) addStray(line []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	room := maxAside - len(a.stray)
	if len(line) >= room {
		a.aside.Dropped++
	}
	if room > 0 {
		a.stray = append(append(a.stray, line[:min(len(line), room-1)]...), '\n')
	}
}

// fit charges text to a budget and returns as much as fits. a.mu is held.
func (a *asideBuffer) fit(used *int, text string) (string, bool) {
	room := maxAside - *used - entryCost
	if len(text) > room {
		a.aside.Dropped++
		if room <= 0 {
			return "", false
		}
		text = text[:room] + "…" // a copy, which lets go of the rest
	}
	*used += len(text) + entryCost
	return text, true
}

func (a *asideBuffer) addLog(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if text, ok := a.fit(&a.used.logs, text); ok && text != "" {
		a.aside.Logs = append(a.aside.Logs, text)
	}
}

func (a *asideBuffer) addLate(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if text, ok := a.fit(&a.used.late, text); ok && text != "" {
		a.aside.Late = append(a.aside.Late, text)
	}
}

func (a *asideBuffer) addRequest(method, text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if text, ok := a.fit(&a.used.requests, text); ok {
		a.aside.Requests = append(a.aside.Requests, Request{method, text})
	}
}

func (a *asideBuffer) listChanged() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.aside.ListChanged = true
}

func (a *asideBuffer) drop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.aside.Dropped++
}
