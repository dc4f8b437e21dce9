package stall

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"proofcell/internal/fault"
)

// get asks a server that sends each piece after a pause, and then keeps silent. Its clock is synctest's.
func get(pause time.Duration, pieces ...string) (string, error) {
	near, far := net.Pipe()
	go func() {
		_, _ = http.ReadRequest(bufio.NewReader(far))
		for _, piece := range pieces {
			time.Sleep(pause)
			_, _ = io.WriteString(far, piece)
		}
	}()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return near, nil }}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: Guard(transport)}).Get("http://registry.invalid/")
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	time.Sleep(2 * patience) // a slow reader is not the server's fault
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestOnlySilenceEndsARequest(t *testing.T) {
	const header = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n"
	synctest.Test(t, func(t *testing.T) {
		if body, err := get(patience-time.Second, header, "s", "l", "o", "w"); body != "slow" || err != nil {
			t.Errorf("a slow server gave %q and %v", body, err)
		}
		for _, pieces := range [][]string{nil, {header, "ha"}} {
			if _, err := get(0, pieces...); !fault.IsHost(err) || !strings.Contains(err.Error(), "has sent nothing for 2m") {
				t.Errorf("silence after %q gave %v", pieces, err)
			}
		}
	})
}
