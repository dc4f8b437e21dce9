package wire

import (
	"strings"
	"time"
)

// An Answer is what the decoy network says to a client. The first one that fits
// is used, and without one the connection is closed.
//
// A mail server follows Status too: it refuses the login for 401, and the
// message, once it has all of it, for zero or any other error.
type Answer struct {
	Host   string            `json:"host,omitempty"`   // fits only this name and those below it, or this address
	Path   string            `json:"path,omitempty"`   // fits only HTTP requests whose path starts with this
	Status int               `json:"status,omitempty"` // zero closes the connection instead
	Header map[string]string `json:"header,omitempty"`
	Body   string            `json:"body,omitempty"`
	Binary []byte            `json:"binary,omitempty"` // a body that is not text
	// Delay holds an HTTP reply back, once the request is recorded. No sync waits for it.
	Delay time.Duration `json:"delay,omitempty"`
	// Raw is sent down a connection that is neither HTTP nor SMTP, once the client
	// is silent. It is also a WebSocket's first message, and the host's TXT record.
	Raw string `json:"raw,omitempty"`
}

// Choose returns the first answer that fits, or else the zero one. The path is empty for all but HTTP.
func Choose(answers []Answer, host, path string) Answer {
	host = "." + strings.ToLower(host)
	for _, a := range answers {
		if (a.Host == "" || strings.HasSuffix(host, "."+a.Host)) && strings.HasPrefix(path, a.Path) {
			return a
		}
	}
	return Answer{}
}
