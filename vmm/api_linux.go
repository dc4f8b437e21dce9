package vmm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/firecracker-microvm/firecracker-go-sdk/client/models"
	"github.com/firecracker-microvm/firecracker-go-sdk/client/operations"
	openapi "github.com/go-openapi/runtime/client"
	"github.com/go-openapi/strfmt"

	"proofcell/internal/inert"
)

const apiFile = "api"

// An api is the way to one Firecracker's HTTP socket.
type api struct {
	folder      string
	firecracker *process
}

// client returns the SDK's client for the socket.
func (a api) client() *operations.Client {
	transport := openapi.NewWithClient("localhost", "/", []string{"http"}, &http.Client{Transport: a})
	transport.Debug = false // which a DEBUG variable would turn on
	return operations.New(transport, strfmt.Default)
}

// pauseAndSnapshot has Firecracker write a snapshot's files in the VM's folder.
func (a api) pauseAndSnapshot(ctx context.Context) error {
	client := a.client()
	paused := &models.VM{State: new(models.VMStatePaused)}
	if _, err := client.PatchVM(operations.NewPatchVMParamsWithContext(ctx).WithBody(paused)); err != nil {
		return err
	}
	_, err := client.CreateSnapshot(operations.NewCreateSnapshotParamsWithContext(ctx).WithBody(&models.SnapshotCreateParams{
		// The pages written since the boot are all that there are, and the rest stay holes.
		SnapshotType: models.SnapshotCreateParamsSnapshotTypeDiff,
		SnapshotPath: new(stateFile),
		MemFilePath:  new(memoryFile),
	}))
	return err
}

// load restores and resumes the snapshot in the VM's folder. The SDK's model of this request has no mem_backend.
func (a api) load(ctx context.Context) error {
	const body = `{"snapshot_path": "` + stateFile + `", "resume_vm": true,
		"mem_backend": {"backend_type": "File", "backend_path": "` + memoryFile + `"}}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "http://localhost/snapshot/load", strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: a}).Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// RoundTrip sends one request. It turns any answer but 204 into an error, since a
// guest may have taken over Firecracker, and the SDK panics on another 2xx status.
func (a api) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.exchange(request)
	if err != nil {
		return nil, errors.Join(context.Cause(request.Context()), err)
	}
	return response, nil
}

func (a api) exchange(request *http.Request) (*http.Response, error) {
	conn, err := a.dial(request.Context())
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(request.Context(), func() { _ = conn.Close() })()
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 64<<10)), request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusNoContent {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	fault, _ := io.ReadAll(response.Body)
	return nil, errors.New(inert.Clip(string(fault), 500))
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
