package fault

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
)

func TestAHostsFailureIsNeverBadInput(t *testing.T) {
	_, cut := io.ReadAll(HostBody(io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))))
	for cause, host := range map[error]bool{
		&fs.PathError{Op: "write", Err: syscall.ENOSPC}: true, Host(errors.New("429")): true, cut: true,
		&fs.PathError{Op: "open", Err: syscall.ENOENT}: false, io.ErrUnexpectedEOF: false,
	} {
		if err := Input("unpack: %w", cause); IsHost(err) != host || IsInput(err) == host {
			t.Errorf("%v: IsHost is %t, and IsInput %t", err, IsHost(err), IsInput(err))
		}
	}
	if text, err := io.ReadAll(HostBody(io.NopCloser(strings.NewReader("whole")))); string(text) != "whole" || err != nil {
		t.Errorf("a whole download gives %q, %v", text, err)
	}
}
