package vmm

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"proofcell/internal/inert"
)

const apiFile = "api"

// An api is the way to one Firecracker's HTTP socket.
type api struct {
	folder      string
	firecracker *process
}

type (
	pause struct {
		State string `json:"state"`
	}
	createSnapshot struct {
		Type   string `json:"snapshot_type"`
		State  string `json:"snapshot_path"`
		Memory string `json:"mem_file_path"`
	}
	loadSnapshot struct {
		State  string        `json:"snapshot_path"`
		Memory memoryBackend `json:"mem_backend"`
		Resume bool          `json:"resume_vm"`
	}
	memoryBackend struct {
		Type string `json:"backend_type"`
		Path string `json:"backend_path"`
	}
)

func call[B pause | createSnapshot | loadSnapshot](ctx context.Context, a api, method, path string, body B) error {
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	if err := a.exchange(ctx, request); err != nil {
		return fmt.Errorf("%s %s: %w", method, path, errors.Join(context.Cause(ctx), err))
	}
	return nil
}

func (a api) exchange(ctx context.Context, request *http.Request) error {
	conn, err := a.dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 64<<10)), request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	fault, _ := io.ReadAll(response.Body)
	return errors.New(inert.Clip(string(fault), 500))
}

// dial tries until the socket is there: Firecracker does not say when it listens.
func (a api) dial(ctx context.Context) (net.Conn, error) {
	dir, err := os.Open(a.folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	for began := time.Now(); ; {
		if conn, err := net.DialUnix("unix", nil, socketIn(dir, apiFile)); err == nil {
			return conn, nil
		}
		select {
		case <-time.After(200*time.Microsecond + time.Since(began)/16):
		case <-a.firecracker.ended:
			return nil, errors.Join(errors.New("firecracker has ended"), a.firecracker.result)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// socketIn names a socket through a descriptor of its folder, whose own path may
// be longer than a socket's can be.
func socketIn(dir *os.File, name string) *net.UnixAddr {
	return &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name)}
}
