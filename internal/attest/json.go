package attest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"proofcell/internal/inert"
)

const maxDepth = 32

// decodeStrict is [json.Unmarshal] for documents that every reader must see
// alike. It refuses a repeated key, since readers differ on which one wins.
func decodeStrict[T any](data []byte, value *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := checkValue(decoder, 0); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is empty or cut short")
	} else if err != nil {
		return err
	}
	err := json.Unmarshal(data, value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field == "" {
		return fmt.Errorf("it is a JSON %s, and not an object", inert.Clip(mismatch.Value, 40))
	} else if ok {
		return fmt.Errorf("it has an unexpected %s at .%s", inert.Clip(mismatch.Value, 40), mismatch.Field)
	}
	return err
}

func checkValue(decoder *json.Decoder, depth int) error {
	token, err := decoder.Token()
	open, nested := token.(json.Delim)
	switch {
	case err != nil || !nested:
		return err
	case depth == maxDepth:
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	seen := map[string]bool{}
	for decoder.More() {
		if open == '{' {
			if token, err = decoder.Token(); err != nil {
				return err
			}
			key, _ := token.(string)                        // the decoder allows nothing else here
			folded := strings.ToLower(strings.ToUpper(key)) // as encoding/json matches keys
			if seen[folded] {
				return fmt.Errorf("the key %q occurs twice", inert.Clip(key, 60))
			}
			seen[folded] = true
		}
		if err := checkValue(decoder, depth+1); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
