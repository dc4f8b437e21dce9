package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/tailscale/hujson"

	"proofcell/internal/fault"
)

const maxDepth = 200

// JSON decodes data as Decode does, and then into v as [json.Unmarshal] does.
// It accepts comments and trailing commas, and at most 200 levels of nesting.
// An error gives the line and the cause; the caller adds the file's name.
func JSON(data []byte, v any) error {
	text, err := Decode(data)
	if err != nil {
		return err
	}
	standard, err := StandardJSON(text)
	if err != nil {
		return err
	}
	err = json.Unmarshal(standard, v)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return typeError(standard, mismatch)
	}
	if err != nil {
		return fault.Input("%w", err)
	}
	return nil
}

// StandardJSON turns a text that [Decode] gave into valid JSON, in which each value keeps its place.
// It accepts what [JSON] does, and may overwrite the text.
func StandardJSON(text []byte) ([]byte, error) {
	// A line comment must end in a newline, and the last line may lack one.
	text = append(bytes.TrimRight(text, " \t\n\x1a"), '\n')
	if err := prepare(text); err != nil {
		return nil, err
	}
	if json.Valid(text) { // as a large file is, whose tree would take ten times its size
		return text, nil
	}
	standard, err := hujson.Standardize(text)
	if err != nil {
		return nil, syntaxError(text, err)
	}
	return standard, nil
}

// prepare bounds the nesting of text, which ends in a newline, before the
// recursive parser sees it. It also blanks the no-break spaces that come with
// indentation copied from a web page.
func prepare(text []byte) error {
	depth, empty := 0, true
	for i := 0; i < len(text); i++ {
		rest := text[i:]
		switch c := text[i]; {
		case c == ' ' || c == '\t' || c == '\n':
		case bytes.HasPrefix(rest, []byte("\u00a0")):
			copy(rest, "  ")
		case bytes.HasPrefix(rest, []byte("//")):
			i += bytes.IndexByte(rest, '\n')
		case bytes.HasPrefix(rest, []byte("/*")):
			end := bytes.Index(rest[2:], []byte("*/"))
			if end < 0 {
				return fault.Input("line %d: a comment is never closed", lineAt(text, i))
			}
			i += end + 3
		case c == '"':
			end := closingQuote(rest)
			if end < 0 {
				return fault.Input(`line %d: a string is not closed on its line: add the quote, or write a backslash as \\`, lineAt(text, i))
			}
			i, empty = i+end, false
		case c == '{' || c == '[':
			empty = false
			if depth++; depth > maxDepth {
				return fault.Input("line %d: the JSON is nested more than %d levels deep", lineAt(text, i), maxDepth)
			}
		case c == '}' || c == ']':
			depth, empty = depth-1, false
		default:
			empty = false
		}
	}
	if empty {
		return fault.Input("the file is empty: it holds no JSON value")
	}
	return nil
}

func closingQuote(s []byte) int {
	for i := 1; i < len(s) && s[i] != '\n'; i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return -1
}

// syntaxError rewords the parser's error, which would quote a whole bad value.
func syntaxError(text []byte, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Input("line %d: the JSON ends early: a closing } or ] is missing", lineAt(text, len(text)-1))
	}
	var line, column int
	_, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	inner := errors.Unwrap(err)
	if scanErr != nil || inner == nil {
		return fault.Input("the text is not valid JSON")
	}
	cause := inner.Error()
	switch {
	case strings.HasPrefix(cause, `invalid literal: "`):
		cause = `a string holds a bad escape or a control character: write a backslash as \\ and a tab as \t`
	case strings.HasPrefix(cause, "invalid literal"):
		cause = "a word is not valid JSON: names and strings need double quotes"
	case strings.ContainsAny(cause, "“”‘’") || strings.Contains(cause, `'\''`):
		cause = `JSON needs straight double quotes (")`
	case strings.Contains(cause, "after object value") || strings.Contains(cause, "after array value"):
		cause += ": a comma or a closing bracket is missing before it"
	}
	return fault.Input("line %d, column %d: %s", line, column, cause)
}

func typeError(text []byte, err *json.UnmarshalTypeError) error {
	field := "the value"
	if err.Field != "" {
		field = fmt.Sprintf("%q", err.Field)
	}
	want := "a number that fits " + err.Type.Kind().String()
	switch err.Type.Kind() {
	case reflect.Struct, reflect.Map:
		want = "an object"
	case reflect.Slice, reflect.Array:
		want = "a list"
	case reflect.String:
		want = "a string"
	case reflect.Bool:
		want = "true or false"
	}
	found, _, _ := strings.Cut(err.Value, " ")
	return fault.Input("line %d: %s must be %s, not this %s", lineAt(text, int(err.Offset)), field, want, found)
}
