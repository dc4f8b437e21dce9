package download

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestAtMost(t *testing.T) {
	for text, want := range map[string]error{"1234": nil, "12345": ErrTooLarge} {
		if got, err := io.ReadAll(AtMost(strings.NewReader(text), 4)); string(got) != "1234" || !errors.Is(err, want) {
			t.Errorf("of %q it read %q, with %v", text, got, err)
		}
	}
}
