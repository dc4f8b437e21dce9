package clientconfig

import (
	"bytes"
	"encoding/json"
	"errors"
)

// An object is a JSON object that keeps its order and its repeated names.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

func (o *object) UnmarshalJSON(data []byte) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	open, err := dec.Token()
	if err != nil || open == nil {
		return err
	}
	if open != json.Delim('{') {
		return errors.New("not an object")
	}
	for dec.More() {
		token, err := dec.Token()
		if err != nil {
			return err
		}
		var m member
		m.name, _ = token.(string)
		if err := dec.Decode(&m.value); err != nil {
			return err
		}
		*o = append(*o, m)
	}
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
