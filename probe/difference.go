package probe

import (
	"encoding/json"
	"net/url"
	"strings"

	"proofcell/internal/finding"
	"proofcell/internal/lazy"
	"proofcell/probe/internal/attack"
)

// A contrast is the replies to a true and a false variant, and to their controls.
type contrast struct {
	holds, fails, controlHolds, controlFails trial
}

// compare sends a pair of SQL variants. If the server tells them apart, and not
// their broken forms, it is all repeated on a clean server.
func (t *turn) compare(a *attempt) error {
	state := t.s.state(a.slot)
	c, err := t.contrast(a)
	if err == nil && c != nil && !state.settled[finding.SQLInjection] {
		if err = t.fresh(); err == nil {
			c, err = t.contrast(a)
		}
	}
	if err != nil || c == nil {
		return err
	}
	state.settled[finding.SQLInjection] = true
	evidence := c.holds.evidence("a true and a false condition got different replies, in two cells", "the same pair with its SQL broken got the same reply")
	evidence.Exchanges = append(evidence.Exchanges,
		c.fails[0].exchange("false variant"), c.controlHolds[0].exchange("control"), c.controlFails[0].exchange("control"))
	t.ledger.prove(finding.New(finding.SQLInjection, t.s.name, a.slot.Path, "The input became part of a SQL statement, and changed its result.", evidence))
	t.aim(a.mode, a.slot, attack.SQL)
	return nil
}

// contrast returns nil as soon as the replies show no injection. The false
// variant goes first, and twice: the true one may delete every row.
func (t *turn) contrast(a *attempt) (*contrast, error) {
	var err error
	send := func(template string) (trial, string) {
		if err != nil {
			return nil, ""
		}
		var tr trial
		value := a.fill.Replace(template)
		if tr, err = t.try(a, value); err != nil {
			return nil, ""
		}
		if tr.fatal() {
			if tr, err = t.retry(a, tr); tr == nil {
				return nil, "fatal"
			}
		}
		t.aim(a.mode, a.slot, hintsIn(tr[0].reply.Text, value)&attack.SQL)
		return tr, withoutEcho(tr[0].reply.Text, value)
	}
	var c contrast
	var fails, holds, again, controlHolds, controlFails string
	c.fails, fails = send(a.input.Twin)
	if c.holds, holds = send(a.input.Text); c.fails == nil || c.holds == nil || holds == fails || !c.holds[0].succeeded() {
		return nil, err
	}
	if _, again = send(a.input.Twin); again != fails {
		return nil, err
	}
	c.controlHolds, controlHolds = send(attack.Broken(a.input.Text))
	c.controlFails, controlFails = send(attack.Broken(a.input.Twin))
	if c.controlHolds == nil || c.controlFails == nil || controlHolds != controlFails || controlHolds == holds {
		return nil, err
	}
	return &c, err
}

var volatile = lazy.Regexp(`739[12]|\d{4}-\d\d-\d\d[T ][\d:.]+|\d+(\.\d+)? ?(ms|s|seconds)\b|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{10,}|\d+\.\d{3,}`)

// withoutEcho takes the input, times and random ids out of a reply.
func withoutEcho(reply, value string) string {
	quoted, _ := json.Marshal(value) // a string always encodes
	for _, echo := range []string{value, strings.Trim(string(quoted), `"`), strings.ReplaceAll(value, `"`, `\"`), url.QueryEscape(value), url.PathEscape(value)} {
		reply = strings.ReplaceAll(reply, echo, "")
	}
	return volatile().ReplaceAllString(reply[:min(len(reply), 16<<10)], "")
}
