package secret

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"

	"github.com/tailscale/hujson"
)

// Fields redacts every string and every raw JSON value that can be reached from a pointer, so that a new
// field is safe without being listed. It passes over named string types, and the fields that are
// tagged `secret:"none"` since no running server has a say in them. Slices and maps are copied, not changed.
func (r *Redactor) Fields(pointer any) {
	if r != nil {
		r.walk(reflect.ValueOf(pointer).Elem())
	}
}

func (r *Redactor) walk(v reflect.Value) {
	switch {
	case v.IsZero():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(r.Text(v.String()))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(r.json(v.Bytes()))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("secret") != "none" {
				r.walk(value)
			}
		}
	case v.Kind() == reflect.Pointer:
		v.Set(r.redacted(v.Elem()).Addr())
	case v.Kind() == reflect.Slice:
		list := reflect.MakeSlice(v.Type(), 0, v.Len())
		for _, item := range v.Seq2() {
			list = reflect.Append(list, r.redacted(item))
		}
		v.Set(list)
	case v.Kind() == reflect.Map:
		entries := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			entries.SetMapIndex(r.redacted(key), r.redacted(value))
		}
		v.Set(entries)
	}
}

func (r *Redactor) redacted(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	r.walk(copied)
	return copied
}

// json redacts each name and value by itself, so that the result is still JSON.
func (r *Redactor) json(raw []byte) []byte {
	root, err := hujson.Parse(raw)
	if err != nil {
		return hujson.String(r.Text(string(raw)))
	}
	for v := range root.All() {
		editLiteral(v, r.Text)
	}
	return root.Pack()
}

// Error returns err with a redacted message. What it wraps is still there for errors.Is and errors.As.
func (r *Redactor) Error(err error) error {
	if r == nil || err == nil {
		return err
	}
	return redactedError{r.Text(err.Error()), err}
}

type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }

// longestLine is how much of a line [Redactor.Copy] waits for.
const longestLine = 1 << 20

// Copy copies a log until it ends, redacting it. It passes on whole lines, since a secret may come in two reads.
func (r *Redactor) Copy(w io.Writer, log io.Reader) error {
	if r == nil {
		_, err := io.Copy(w, log)
		return err
	}
	var held []byte
	chunk := make([]byte, 32<<10)
	for {
		n, readErr := log.Read(chunk)
		held = append(held, chunk[:n]...)
		end := bytes.LastIndexByte(held, '\n') + 1
		if readErr != nil || len(held) > longestLine {
			end = len(held)
		}
		if _, err := io.WriteString(w, r.Text(string(held[:end]))); err != nil {
			return err
		}
		held = held[end:]
		if readErr == io.EOF {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}
