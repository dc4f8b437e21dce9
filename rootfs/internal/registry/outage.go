package registry

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"proofcell/internal/fault"
)

// retryPause says whether to ask a registry again, and when. The response is nil if there was none.
// An install makes hundreds of requests, so it gets past a rate limit only by waiting for each.
func retryPause(response *http.Response, attempt int) (pause time.Duration, again bool) {
	const attempts, throttledAttempts, longest = 3, 5, 30
	pause = time.Duration(attempt) * 200 * time.Millisecond
	if response == nil || response.StatusCode != http.StatusTooManyRequests {
		return pause, attempt < attempts
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return pause + time.Duration(max(seconds, 0))*time.Second, attempt < throttledAttempts && seconds <= longest
}

var errMayBeCut = fault.Host(errors.New("it has the wrong hash, and came with no length, so it may have been cut short"))

// mayBeCut reports whether a body ends only with its connection, so that a part cannot be told from the whole.
func mayBeCut(response *http.Response) bool {
	return response.ProtoMajor == 1 && response.ContentLength < 0 && len(response.TransferEncoding) == 0
}

// passOn serves a request for another host, whose failure counts as a registry's does.
func (p *Proxy) passOn(w http.ResponseWriter, r *http.Request) {
	answer := &statusWriter{ResponseWriter: w}
	returned := false
	defer func() { // the gate aborts a download that is cut short
		if fault.HostStatus(answer.status) || !returned {
			p.fail(r, fmt.Errorf("reach %.100q: it failed, with the status %d", r.URL.Host, answer.status))
		}
	}()
	p.Gate.ServeHTTP(answer, r)
	returned = true
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets the gate take over the connection.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
