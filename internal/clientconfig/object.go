package clientconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"unsafe"

	"github.com/tidwall/gjson"
)

// An object is a JSON object that keeps its order and its repeated names.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

// objectOf returns the members of a valid JSON value, or nil if it is no object. They share its memory.
func objectOf(raw json.RawMessage) object {
	var o object
	if value := view(raw); value.IsObject() {
		for name, inner := range value.ForEach {
			end := inner.Index + len(inner.Raw)
			o = append(o, member{nameOf(name), raw[inner.Index:end:end]})
		}
	}
	return o
}

// view makes no copy of valid JSON, which may be nearly all history that is never looked at.
func view(raw []byte) gjson.Result {
	return gjson.Parse(unsafe.String(unsafe.SliceData(raw), len(raw)))
}

func nameOf(key gjson.Result) string { return optional[string](json.RawMessage(key.Raw)) }

func (o *object) UnmarshalJSON(data []byte) error {
	if value := view(data); !value.IsObject() && value.Type != gjson.Null {
		return errors.New("not an object")
	}
	*o = append(*o, objectOf(bytes.Clone(data))...)
	return nil
}

// get returns the last value of a name, as clients do, or nil.
func (o object) get(name string) json.RawMessage {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].name == name && string(o[i].value) != "null" {
			return o[i].value
		}
	}
	return nil
}

// optional decodes a value that is as good as absent if it has another type.
func optional[T any](raw json.RawMessage) T {
	var v, zero T
	if json.Unmarshal(raw, &v) != nil {
		return zero
	}
	return v
}

// A scalar is a string, or a number or boolean written where one belongs.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, (*string)(s))
	case '{', '[':
		return errors.New("an object or list stands where a string belongs")
	case 'n':
	default:
		*s = scalar(data)
	}
	return nil
}

func (s scalar) isTrue() bool { return s == "true" }

func stringsOf(scalars []scalar) []string {
	var list []string
	for _, s := range scalars {
		list = append(list, string(s))
	}
	return list
}
