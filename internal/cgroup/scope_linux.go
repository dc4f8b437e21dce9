package cgroup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// scopeTime bounds the wait for the user's systemd.
const scopeTime = 5 * time.Second

// EnterScope moves an ordinary user's process that can make no memory cgroup, as
// in an SSH session, into a scope of the user's systemd, where [New] can. The scope
// ends with its last process. Only the first call acts, and an error says why there is none.
var EnterScope = sync.OnceValue(func() error {
	own, err := ownCgroups()
	if err != nil {
		return err
	}
	limitsMemory := func(h hierarchy) bool { return len(h.parent([]controller{memory}).controllers) > 0 }
	runtimeDir := os.Getenv("XDG_RUNTIME_DIR")
	switch {
	case os.Geteuid() == 0 || slices.ContainsFunc(own, limitsMemory):
		return nil
	case !slices.ContainsFunc(own, hierarchy.delegatesMemory):
		return errors.New("this host has no cgroup v2 with a memory controller")
	case !filepath.IsAbs(runtimeDir):
		return errors.New("XDG_RUNTIME_DIR is not set, so this user's systemd was not asked for a scope")
	}
	if err := startScope(filepath.Join(runtimeDir, "systemd", "private")); err != nil {
		return fmt.Errorf("this user's systemd gave no scope: %w", err)
	}
	return nil
})

// delegatesMemory reports whether systemd could hand a user this hierarchy's memory controller.
func (h hierarchy) delegatesMemory() bool {
	available, _ := read(h.top, "cgroup.controllers") // which v1 lacks
	return slices.Contains(available, string(memory))
}

// startScope uses the manager's own socket, which is there with or without a session bus.
func startScope(socket string) error {
	ctx, cancel := context.WithTimeout(context.Background(), scopeTime)
	defer cancel()
	manager, err := systemd.NewConnection(func() (*dbus.Conn, error) { return dialManager(ctx, socket) })
	if err != nil {
		return err
	}
	defer manager.Close()
	properties := []systemd.Property{
		systemd.PropDescription("proofcell and its cells"),
		systemd.PropPids(uint32(os.Getpid())),
		{Name: "Delegate", Value: dbus.MakeVariant(true)},
		{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
	}
	done := make(chan string, 1)
	name := "proofcell-" + rand.Text()[:16] + ".scope"
	if _, err := manager.StartTransientUnitContext(ctx, name, "fail", properties, done); err != nil {
		return err
	}
	select {
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("the start of %s ended as %q", name, result)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// dialManager returns a connection that ends with ctx.
func dialManager(ctx context.Context, socket string) (*dbus.Conn, error) {
	stream, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	conn, err := dbus.NewConn(stream, dbus.WithContext(ctx))
	if err == nil {
		err = conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Geteuid()))})
	}
	if err != nil {
		_ = stream.Close()
		return nil, err
	}
	return conn, nil
}
