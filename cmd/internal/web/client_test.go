package web

import (
	"strings"
	"testing"

	"proofcell/internal/fault"
)

func TestAnOverlongReplyIsNotTakenForWhole(t *testing.T) {
	if got, err := readReply(strings.NewReader("abc"), 3); string(got) != "abc" || err != nil {
		t.Errorf("at the limit it gives %q and %v", got, err)
	}
	if got, err := readReply(strings.NewReader("abcd"), 3); err == nil || !strings.Contains(err.Error(), "over the limit of 3 bytes") {
		t.Errorf("past the limit it gives %q and %v", got, err)
	}
}

func TestTheOperatorIsToldWhatIsMissing(t *testing.T) {
	t.Parallel()
	_, err := Operator{start(t).url, operatorToken}.Release(t.Context(), "42")
	if !fault.IsInput(err) || !strings.Contains(err.Error(), "no such result, server or version") {
		t.Errorf("got %v", err)
	}
}
