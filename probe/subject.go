package probe

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/lazy"
	"proofcell/probe/internal/argument"
)

const (
	callTool     = "tools/call"
	getPrompt    = "prompts/get"
	readResource = "resources/read"
)

// A subject is something that takes arguments: a tool, a prompt, or a resource
// template. One worker has it at a time; others read only its first group of fields.
type subject struct {
	name        string // as findings give it
	method      string
	id          string // its name or URI template in the protocol
	description string
	schema      json.RawMessage
	readOnly    bool
	role        role
	plan        atomic.Pointer[argument.Plan] // its best valid call
	works       atomic.Bool                   // that call has succeeded
	sources     []source
	followers   []follower
	calls       atomic.Int64
	reached     atomic.Bool

	valid     *step // the reply to plan
	slowest   time.Duration
	lingers   bool // its calls leave processes running
	dawdled   int  // calls that were slow to reply
	errorPath bool // it does something more when the network fails
	doubted   bool // a hang is being checked, so mere slowness must not pass for one
	surveyed  bool
	queue     []func(*turn) error // what is left to do
	slots     map[slotKey]*slotState
	held      int // bytes, for those two
	inputs    map[finding.Class]int
	trouble   string // what keeps it from counting as probed
}

// A role orders the calls, so that what one tool needs is there and not yet deleted.
type role int

const (
	setsUp role = iota
	creates
	reads
	edits
	destroys
)

func roleOf(name string, readOnly bool) role {
	words := argument.Words(name)
	switch {
	case argument.HasWord(words, "delete remove rm drop clear reset close stop kill clean cleanup purge destroy disconnect logout shutdown exit quit cancel uninstall"):
		return destroys
	case readOnly, argument.HasWord(words[:min(len(words), 2)], "get list read search find show describe"):
		return reads
	case argument.HasWord(words, "set connect open use select login configure initialize"):
		return setsUp
	case argument.HasWord(words, "create add new save store register insert write put start submit schedule queue upload import define"):
		return creates
	case argument.HasWord(words, "update edit move rename modify patch replace"):
		return edits
	}
	return reads
}

func (s *subject) base() *argument.Plan { return s.plan.Load() }

var templateVariable = lazy.Regexp(`\{([+#./;?&]?)([^{}]+)\}`)

// params wraps arguments in the subject's request.
func (s *subject) params(arguments json.RawMessage) json.RawMessage {
	id, _ := json.Marshal(s.id) // a string always encodes
	if s.method != readResource {
		return slices.Concat([]byte(`{"name":`), id, []byte(`,"arguments":`), arguments, []byte("}"))
	}
	var values map[string]string
	_ = json.Unmarshal(arguments, &values) // the schema is ours, and has only strings
	uri, _ := json.Marshal(fillTemplate(s.id, values))
	return slices.Concat([]byte(`{"uri":`), uri, []byte("}"))
}

// fillTemplate expands a URI template. Where the template would escape a slash
// it is escaped, as a client would; all else stays, so that it arrives as it is.
func fillTemplate(template string, values map[string]string) string {
	return templateVariable().ReplaceAllStringFunc(template, func(expression string) string {
		match := templateVariable().FindStringSubmatch(expression)
		operator, parts := match[1], []string(nil)
		for _, name := range variableNames(match[2]) {
			value := values[name]
			if operator == "" && !strings.HasSuffix(match[2], "*") {
				value = strings.ReplaceAll(value, "/", "%2F")
			}
			if strings.ContainsAny(operator, ";?&") {
				value = name + "=" + value
			}
			parts = append(parts, value)
		}
		separator := map[string]string{"": ",", "+": ",", "#": ",", "?": "&"}[operator]
		if separator == "" {
			separator = operator
		}
		return strings.TrimPrefix(operator, "+") + strings.Join(parts, separator)
	})
}

func variableNames(list string) []string {
	names := strings.Split(list, ",")
	for i, name := range names {
		names[i], _, _ = strings.Cut(strings.TrimSuffix(name, "*"), ":")
	}
	return names
}

type property struct {
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
	Default     string `json:"default,omitempty"`
}

// stringSchema returns the schema of an object of strings.
func stringSchema(properties map[string]property, required []string) json.RawMessage {
	schema, _ := json.Marshal(struct { // of strings alone
		Properties map[string]property `json:"properties"`
		Required   []string            `json:"required"`
	}{properties, required})
	return schema
}

func (s *subject) tested() Tested {
	t := Tested{Name: s.name, Reached: s.reached.Load(), Calls: int(s.calls.Load()), Inputs: s.inputs, Why: s.trouble}
	if t.Why == "" && s.valid != nil && s.valid.fate == limited {
		t.Why = "on a valid call, " + s.valid.obstacle()
	}
	t.Probed = s.surveyed && len(s.queue) == 0 && t.Why == ""
	t.Sensitive = slices.ContainsFunc(s.base().Slots(), func(slot argument.Slot) bool {
		return slices.Contains([]argument.Kind{argument.File, argument.Folder, argument.URL, argument.Command, argument.SQL}, slot.Kind)
	})
	switch {
	case t.Why != "":
	case !t.Probed:
		t.Why = "the audit ended before all its inputs were sent"
	case !t.Reached && s.valid != nil:
		t.Why = "no call was accepted: " + inert.Clip(s.valid.outcome(), 300)
	}
	return t
}
