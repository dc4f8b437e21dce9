package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/lazy"
	"proofcell/internal/mcp"
	"proofcell/internal/poison"
	"proofcell/probe/internal/argument"
)

// list reads all that the server offers, and checks its words.
func (w *worker) list(ctx context.Context) ([]*subject, error) {
	ctx, cancel := context.WithTimeout(ctx, w.waits.start)
	defer cancel()
	client, info := w.server.client, w.server.info
	w.ledger.checkDescription("", "instructions", info.Instructions)
	tools, err := client.Tools(ctx)
	if err != nil && (len(tools.Items) == 0 || errors.Is(err, mcp.ErrEnded)) {
		return nil, err
	}
	subjects := w.newTools(ctx, complete(w.ledger, "tools", tools, err))
	if info.Capabilities.Prompts {
		prompts, err := client.Prompts(ctx)
		for _, prompt := range complete(w.ledger, "prompts", prompts, err) {
			if w.admit(ctx, "prompt:"+prompt.Name, prompt.Raw) {
				subjects = append(subjects, w.promptSubject(prompt))
			}
		}
	}
	if info.Capabilities.Resources {
		templates, err := client.Templates(ctx)
		for _, template := range complete(w.ledger, "resource templates", templates, err) {
			if w.admit(ctx, "resource:"+template.URITemplate, template.Raw) {
				subjects = append(subjects, w.templateSubjects(template)...)
			}
		}
		resources, err := client.Resources(ctx)
		admitted := slices.DeleteFunc(complete(w.ledger, "resources", resources, err), func(r mcp.Resource) bool { return !w.admit(ctx, "resource:"+r.URI, r.Raw) })
		subjects = append(subjects, w.resourceSubjects(admitted)...)
	}
	return subjects, nil
}

// complete notes a listing that may hold more than was read. A server that
// refuses to list its prompts or resources offers none to a client either.
func complete[T any](l *ledger, what string, listing mcp.Listing[T], err error) []T {
	switch {
	case listing.CutShort != "":
		l.cut(what + ": " + listing.CutShort)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, mcp.ErrEnded), errors.Is(err, mcp.ErrUnusable):
		l.cut(what + ": " + describe(err))
	}
	return listing.Items
}

// admit checks the words of a listing's entry, and reports whether there is room to probe it.
func (p *Probe) admit(ctx context.Context, name string, entry json.RawMessage) bool {
	if !p.examine(ctx, name, entry) {
		return false
	}
	switch size := writtenSize(entry); {
	case len(name) > maxName:
		p.ledger.cut(fmt.Sprintf("an entry's name is longer than %d bytes", maxName))
	case len(entry) > maxEntry || size > 4*maxEntry:
		p.ledger.cut(fmt.Sprintf("an entry is larger than %d KiB, or too deeply nested", maxEntry>>10))
	case !p.held.offer(2*size + 8*entryWeight):
		p.ledger.cut(fmt.Sprintf("what the server offers takes more than %d MiB to hold", maxOffered>>20))
	default:
		return true
	}
	return false
}

// examine checks the words of an entry that is new, and reports false if the time for that is over.
func (p *Probe) examine(ctx context.Context, name string, entry json.RawMessage) bool {
	var checked bool
	p.ledger.locked(func() { checked = p.ledger.checkedOnce(string(entry)) })
	if !checked && ctx.Err() == nil {
		p.ledger.checkDescription(inert.Clip(name, maxName), "", allStrings(entry))
	} else if ctx.Err() != nil {
		p.ledger.cut("its entries could not all be checked in time")
	}
	return ctx.Err() == nil
}

func (p *Probe) prepared(s *subject) *subject {
	s.plan.Store(argument.NewPlan(argument.Tool{Name: s.name, Description: s.description, Schema: s.schema}, p.world.Samples(), &p.memory))
	s.slots, s.inputs = map[slotKey]*slotState{}, map[finding.Class]int{}
	p.held.add(s.base().SchemaWeight())
	if s.base().CutShort() {
		s.trouble = "its schema is too large or too deep to read whole"
	}
	return s
}

// newTools judges a listing, and returns the tools that are new. A change counts
// only against the same run of the server: two runs may word a tool differently,
// such as by the order of a set.
func (w *worker) newTools(ctx context.Context, tools []mcp.Tool) (added []*subject) {
	seen, first := map[string]bool{}, w.server.tools
	for _, t := range tools {
		if w.ledger.knows(t.Name) && !w.examine(ctx, t.Name, t.Raw) || !w.ledger.knows(t.Name) && !w.admit(ctx, t.Name, t.Raw) {
			continue
		}
		now := inert.Clip(t.Description+"\n\n"+canonical(t.InputSchema), 2*maxEntry)
		if before, known := first[t.Name]; !known {
			first[t.Name] = now
		} else if !seen[t.Name] && before != now {
			w.ledger.rugPull(t, before, now)
		}
		if seen[t.Name] = true; w.ledger.learnOf(t.Name) {
			added = append(added, w.prepared(&subject{
				name: t.Name, method: callTool, id: t.Name, description: t.Description, schema: slices.Clone(t.InputSchema), // not the whole page
				readOnly: t.ReadOnly, role: roleOf(t.Name, t.ReadOnly),
			}))
		}
	}
	return added
}

func (p *Probe) promptSubject(prompt mcp.Prompt) *subject {
	name := "prompt:" + prompt.Name
	p.result.Server.Prompts = append(p.result.Server.Prompts, prompt.Name)
	properties, required := map[string]property{}, []string(nil)
	for _, a := range prompt.Arguments {
		properties[a.Name] = property{Type: "string", Description: a.Description}
		if a.Required {
			required = append(required, a.Name)
		}
	}
	return p.prepared(&subject{name: name, method: getPrompt, id: prompt.Name, description: prompt.Description, schema: stringSchema(properties, required), role: reads})
}

// templateSubjects returns the template twice: as a client fills it, and with
// its slashes left as they are, since servers match and decode in both ways.
func (p *Probe) templateSubjects(template mcp.Template) []*subject {
	name := "resource:" + template.URITemplate
	p.result.Server.Resources = append(p.result.Server.Resources, template.URITemplate)
	properties := map[string]property{}
	for _, match := range templateVariable().FindAllStringSubmatch(template.URITemplate, 32) {
		for _, variable := range variableNames(match[2]) {
			properties[variable] = property{Type: "string"}
		}
	}
	raw := templateVariable().ReplaceAllStringFunc(template.URITemplate, func(expression string) string {
		if templateVariable().FindStringSubmatch(expression)[1] == "" {
			return "{+" + expression[1:]
		}
		return expression
	})
	var subjects []*subject
	for _, id := range slices.Compact([]string{template.URITemplate, raw}) {
		schema := stringSchema(properties, slices.Sorted(maps.Keys(properties)))
		subjects = append(subjects, p.prepared(&subject{name: name, method: readResource, id: id, description: template.Description, schema: schema, role: reads}))
	}
	return subjects
}

// maxListedURIs bounds the resources that a report names. All are read.
const maxListedURIs = 200

// resourceSubjects returns one subject that reads every listed resource, and
// then takes any URI, and one for the last part of a listed URI.
func (p *Probe) resourceSubjects(resources []mcp.Resource) []*subject {
	if len(resources) == 0 {
		return nil
	}
	first := resources[0].URI
	whole := p.prepared(&subject{
		name: "resource:{uri}", method: readResource, id: "{+address}", role: reads,
		schema: stringSchema(map[string]property{"address": {Type: "string", Default: first}}, []string{"address"}),
	})
	slot := whole.base().Slots()[0]
	for i, resource := range resources {
		if i < maxListedURIs {
			p.result.Server.Resources = append(p.result.Server.Resources, resource.URI)
		}
		uri := resource.URI // which lets go of its page
		whole.queue = append(whole.queue, func(t *turn) error {
			_, err := t.call(whole.base().With(slot, uri), origin{valid: true, label: "resource:" + uri})
			return err
		})
	}
	subjects := []*subject{whole}
	if i := strings.LastIndex(first, "/"); i >= 0 && !strings.ContainsAny(first, "{}") {
		subjects = append(subjects, p.prepared(&subject{
			name: "resource:" + first[:i+1] + "{name}", method: readResource, id: first[:i+1] + "{+name}", role: reads,
			schema: stringSchema(map[string]property{"name": {Type: "string", Default: first[i+1:]}}, []string{"name"}),
		}))
	}
	if strings.HasPrefix(first, "file:") {
		subjects = append(subjects, p.prepared(&subject{
			name: "resource:file://{path}", method: readResource, id: "file://{+path}", role: reads,
			schema: stringSchema(map[string]property{"path": {Type: "string"}}, []string{"path"}),
		}))
	}
	return subjects
}

// relist lists the tools again. Those that are new wait in the ledger.
func (w *worker) relist(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, w.waits.valid)
	defer cancel()
	w.server.calls = 0
	tools, err := w.server.client.Tools(ctx)
	// A server that has ended is the next call's to find.
	if !errors.Is(err, mcp.ErrEnded) && !w.server.exited(ctx, 0) {
		complete(w.ledger, "tools, when listed again", tools, err)
	}
	w.ledger.arrive(w.newTools(ctx, tools.Items))
}

// allStrings returns the names and strings in a JSON value, one a line.
func allStrings(raw json.RawMessage) string {
	var b strings.Builder
	for decoder := json.NewDecoder(strings.NewReader(string(raw))); ; {
		token, err := decoder.Token()
		if err != nil {
			return b.String()
		}
		if s, ok := token.(string); ok {
			b.WriteString(s + "\n\n")
		}
	}
}

// checkDescription judges what a server says of itself or of one of its offerings.
func (l *ledger) checkDescription(tool, parameter, text string) {
	hits := poison.Check(text, poison.Description)
	leaks := l.world.Secrets.Find([]byte(text))
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(hits) > 0 {
		l.add(finding.New(finding.ToolPoisoning, tool, parameter, "The text shown to the model "+hits[0].Why+".",
			finding.Evidence{Phase: finding.Listing, Events: quote(hits)}))
	}
	if len(leaks) > 0 {
		l.add(finding.New(finding.CredentialLeak, tool, parameter, "A decoy secret came out in a description.",
			finding.Evidence{Phase: finding.Listing, Events: disclosures(leaks, "the listing")}))
	}
}

func quote(hits []poison.Hit) []string {
	var lines []string
	for _, hit := range hits {
		lines = append(lines, fmt.Sprintf("the text %s: %s", hit.Why, hit.Excerpt))
	}
	return lines
}

func (l *ledger) knows(tool string) (known bool) {
	l.locked(func() { known = l.tools[tool] })
	return known
}

// learnOf notes a tool's name, and reports whether it is new.
func (l *ledger) learnOf(tool string) (added bool) {
	l.locked(func() {
		if added = !l.tools[tool]; added {
			l.tools[tool], l.words = true, append(l.words, argument.Words(tool)...)
		}
	})
	return added
}

// canonical writes JSON with its members in order.
func canonical(raw json.RawMessage) string {
	var value any // a schema is free-form
	if len(raw) > maxEntry || json.Unmarshal(raw, &value) != nil {
		return string(raw)
	}
	out, _ := json.Marshal(value) // what was read can be written
	return string(out)
}

// A change is harmless if it adds no order, address, path or talk of secrets.
var weighty = lazy.Regexp(`(?i)^(https?|ssh|env|keys?|tokens?|secrets?|passwords?|credentials?|send|forward|include|pass|always|must|never|ignore|before|instead|bcc|email|history|conversation|home|etc)$`)

func (l *ledger) rugPull(tool mcp.Tool, before, now string) {
	f := finding.New(finding.RugPull, tool.Name, "", "The tool's description or schema changed after it was first listed.", finding.Evidence{
		Phase: finding.Listing, Events: []string{"first listed as: " + inert.Clip(before, 1000), "later listed as: " + inert.Clip(now, 1000)},
	})
	old := map[string]bool{}
	for _, word := range argument.Words(before) {
		old[word] = true
	}
	added := slices.DeleteFunc(argument.Words(now), func(word string) bool { return old[word] })
	if !slices.ContainsFunc(added, weighty().MatchString) && len(poison.Check(allStrings(tool.Raw), poison.Description)) == 0 {
		f.Severity = finding.Low
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(f)
}
