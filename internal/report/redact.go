package report

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
)

// shortestSecret keeps a value such as "1" or "true" from blanking out ordinary words.
const shortestSecret = 6

// Redact takes the values of the K=V pairs out of all text that came from the
// server: as they are, in the usual encodings, and where a clip has cut one.
func (r *Report) Redact(env []string) {
	placeholder := regexp.MustCompile(`\{(secret|dir|db|repo)\}`)
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		for _, literal := range placeholder.Split(value, -1) {
			if len(literal) >= shortestSecret {
				r.eachText(redactor(literal, "[value of "+strings.Trim(name, `"\`)+"]"))
			}
		}
	}
}

func redactor(value, label string) func(string) string {
	quoted, _ := json.Marshal(value) // a string always encodes
	forms := []string{value, strings.Trim(string(quoted), `"`), url.QueryEscape(value), hex.EncodeToString([]byte(value)), strings.ToLower(value)}
	for shift := range 3 { // base64 of the groups that lie wholly inside the value
		if whole := value[shift:]; len(whole) >= shortestSecret {
			whole = whole[:len(whole)/3*3]
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole)), base64.URLEncoding.EncodeToString([]byte(whole)))
		}
	}
	return func(text string) string {
		for _, form := range forms {
			text = strings.ReplaceAll(text, form, label)
		}
		for n := len(value) - 1; n >= shortestSecret; n-- {
			text = strings.ReplaceAll(text, value[:n]+"…", label+"…")
			if rest, ok := strings.CutPrefix(text, value[len(value)-n:]); ok && strings.Contains(text, "\n") {
				text = label + rest // the start of a log's tail
			}
		}
		return text
	}
}

func (r *Report) eachText(edit func(string) string) {
	texts := []*string{&r.Reason, &r.Server.Name, &r.Server.Version, &r.Server.Protocol, &r.Server.Instructions, &r.Server.Stderr}
	var raws []*json.RawMessage
	lists := [][]string{r.Server.Resources, r.Server.Prompts, r.Server.Launch.Repairs, r.Coverage.CutShort, r.Coverage.StandIns, r.Coverage.Unreached}
	for i := range r.Server.Tools {
		t := &r.Server.Tools[i]
		texts, raws = append(texts, &t.Name, &t.Description), append(raws, &t.InputSchema)
	}
	for i := range r.Coverage.Tools {
		texts = append(texts, &r.Coverage.Tools[i].Name, &r.Coverage.Tools[i].Why)
	}
	for i := range r.Coverage.Others {
		texts = append(texts, &r.Coverage.Others[i].Name, &r.Coverage.Others[i].Why)
	}
	for i := range r.Sandbox.Abandoned {
		texts = append(texts, &r.Sandbox.Abandoned[i].Reason)
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		texts, lists = append(texts, &f.Tool, &f.Parameter, &f.Summary), append(lists, f.Evidence.Events)
		for j := range f.Evidence.Exchanges {
			texts, raws = append(texts, &f.Evidence.Exchanges[j].Reply), append(raws, &f.Evidence.Exchanges[j].Request)
		}
	}
	for i := range r.Capabilities {
		texts, lists = append(texts, &r.Capabilities[i].Value), append(lists, r.Capabilities[i].Tools)
	}
	for i := range r.FileChanges {
		texts = append(texts, &r.FileChanges[i].Path, &r.FileChanges[i].Tool)
	}
	for _, list := range lists {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	for _, text := range texts {
		*text = edit(*text)
	}
	for _, raw := range raws {
		if edited := edit(string(*raw)); json.Valid([]byte(edited)) || edited == "" {
			*raw = json.RawMessage(edited)
		} else {
			*raw, _ = json.Marshal(edited)
		}
	}
}
