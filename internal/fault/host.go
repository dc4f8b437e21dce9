package fault

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"syscall"
)

type hostError struct{ error }

func (e hostError) Unwrap() error { return e.error }

// Host marks a failure of the host or of a registry. It says nothing about the
// target, whatever wraps it later, and may pass if the work is tried again.
func Host(err error) error { return hostError{err} }

// IsHost reports whether err or anything that it wraps came from [Host], or is the host running out of something.
func IsHost(err error) bool {
	exhausted := []error{syscall.ENOSPC, syscall.EDQUOT, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.EIO}
	return errors.As(err, new(hostError)) || slices.ContainsFunc(exhausted, func(errno error) bool { return errors.Is(err, errno) })
}

// HostStatus reports whether an HTTP status is a failure of the server, and no answer to the request.
func HostStatus(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// HostBody marks the errors of reading a download, so that one that is cut short is not taken for a damaged file.
func HostBody(body io.ReadCloser) io.ReadCloser { return hostBody{body} }

type hostBody struct{ io.ReadCloser }

func (b hostBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		err = Host(err)
	}
	return n, err
}
