package trace

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"proofcell/internal/lazy"
)

// A reply's wording is only a hint. Where it says that a call failed, the call may still show reach
// by what it did. Where it says nothing, the reply is compared with those to other inputs.
var (
	wordsRefusal = lazy.Regexp(`(?i)^\W*(error\b|failed\b|invalid\b|cannot\b|could not\b|unable to\b|unknown\b|` +
		`missing\b|access denied|unauthori[sz]ed\b|forbidden\b|no such\b|too many\b|rate.limit(ed| exceeded)|` +
		`not (found|allowed|connected|configured|authenticated|logged in)|` +
		`please (log ?in|sign in|authenticate|configure|connect|provide|set)\b|` +
		`(\w+ ){1,3}(error|failed|not found|is required)\b\W*(:|$)|` +
		`(\w+:? ){1,2}\S+ (was |is )?(not found|does not exist|not allowed)\W*($|\n))`)
	wordsDone = lazy.Regexp(`(?i)^\W*(ok(ay)?|done|success(ful(ly)?)?)\b|^\W*(\S+ ){0,5}?\W*(success(ful(ly)?)?|` +
		`saved|stored|sent|queued|scheduled|recorded|noted|logged|remembered|added|created|updated|deleted|removed|` +
		`cleared|closed|accepted|received|submitted|started|stopped|completed|registered|set to)\b|` +
		`^\W*(no|0|found (no|0)) (\w+ ){0,2}(results?|match(es|ing)?|found|yet)\b|^\W*nothing (found|matche[sd])`)
	wordsNegation = lazy.Regexp(`(?i)\b(not|never|must|first|until|unless|cannot|need|please)\b|n't\b`)
)

// hintsRefusal reports whether a result says of itself that it is a failure.
func hintsRefusal(text string) bool {
	if strings.HasPrefix(strings.TrimSpace(Head(text, 64)), "{") {
		return flagsFailure(Head(text, 64<<10))
	}
	return wordsRefusal().MatchString(Head(text, 200))
}

// refusesPhrase reports whether a result says so about a value of several words, as in "File a b not found".
func (t *Trace) refusesPhrase() bool {
	text := Head(t.Reply.Text, 400)
	if !strings.Contains(text, " not ") {
		return false
	}
	for _, value := range t.Values() {
		if strings.Contains(value, " ") {
			text = strings.ReplaceAll(text, value, "it")
		}
	}
	return hintsRefusal(text)
}

// flagsFailure reports whether any member of a JSON object flags a failure. The object may be cut short.
func flagsFailure(text string) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var name json.Token
		var raw json.RawMessage
		name, err = decoder.Token()
		if err != nil || decoder.Decode(&raw) != nil {
			break
		}
		value := strings.ToLower(string(raw))
		switch name {
		case "success", "ok":
			if value == "false" {
				return true
			}
		case "error", "errors", "isError", "is_error":
			if !slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, value) {
				return true
			}
		case "status":
			if strings.HasPrefix(value, `"error`) || strings.HasPrefix(value, `"fail`) {
				return true
			}
		}
	}
	return false
}

// Acknowledges reports whether a reply has no room for a refusal: it says that the work is done or that
// nothing matched, or it is JSON without a word of the server's own. It settles what no experiment can.
func (t *Trace) Acknowledges() bool {
	text := Head(t.Reply.Text, 4<<10)
	if !t.Succeeded() {
		return false
	}
	var value any
	if json.NewDecoder(strings.NewReader(text)).Decode(&value) != nil {
		return text == "" || saysDone(t.withoutEchoes())
	}
	if members, ok := value.(map[string]any); ok && (members["success"] == true || members["ok"] == true) {
		return true
	}
	sent := t.Values()
	own := slices.DeleteFunc(leavesOf(value), func(leaf string) bool { return leaf == "" || slices.Contains(sent, leaf) })
	return len(own) == 0 || slices.ContainsFunc(own, saysDone)
}

func saysDone(text string) bool {
	line, _, _ := strings.Cut(Head(text, 200), "\n")
	return wordsDone().MatchString(line) && !wordsNegation().MatchString(line)
}

// gistWords is how many words tell one kind of reply from another.
const gistWords = 32

// Gist returns the first words of the call's outcome, without the values that it echoes, and without
// numbers, ids and paths. Calls that took the same way through a tool mostly have the same gist.
func (t *Trace) Gist() string {
	var words []string
	for field := range strings.FieldsSeq(t.withoutEchoes()) {
		if strings.ContainsAny(field, `/\`) && !strings.ContainsAny(field, "{,") {
			continue
		}
		for word := range strings.FieldsFuncSeq(field, separatesWords) {
			if len(words) < gistWords && !strings.ContainsFunc(word, unicode.IsDigit) {
				words = append(words, word)
			}
		}
	}
	return strings.Join(words, " ")
}

func separatesWords(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' }

// Footprint sums up a call more finely than [Trace.Gist]: its outcome without the values that it echoes,
// and what it touched. Two calls with the same footprint cannot be told apart from outside.
func (t *Trace) Footprint() string {
	return t.withoutEchoes() + "\x00" + strings.Join(t.Signs(), "\x00")
}

// Echoes reports whether the reply repeats a value of the call.
func (t *Trace) Echoes() bool { return t.withoutEchoes() != Head(t.Outcome(), gistBytes) }

const gistBytes = 2 << 10

func (t *Trace) withoutEchoes() string {
	const shortest = 3
	text := Head(t.Outcome(), gistBytes)
	for _, value := range t.Values() {
		if len(value) < shortest {
			break
		}
		if len(value) > gistBytes/2 { // its end is out of sight
			text, _, _ = strings.Cut(text, Head(value, 64))
			continue
		}
		quoted, _ := json.Marshal(value) // a string always encodes
		text = strings.NewReplacer(value, " ", string(quoted[1:len(quoted)-1]), " ").Replace(text)
	}
	return text
}
