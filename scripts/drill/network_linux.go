package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

// A segment is a worker's network namespace, joined to the drill's by a veth pair. Neither end has a route beyond the pair.
type segment struct {
	holder  *exec.Cmd // keeps the namespace while its worker is dead
	link    *netlink.Veth
	gateway string // the drill's end
}

func newSegment(n int) (*segment, error) {
	s := &segment{holder: exec.Command("sleep", "infinity"), gateway: fmt.Sprintf("192.0.2.%d", 4*n+1)}
	s.holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := s.holder.Start(); err != nil {
		return nil, err
	}
	s.link = &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "uplink", PeerNamespace: netlink.NsPid(s.holder.Process.Pid)}
	s.link.Name = fmt.Sprint("worker", n)
	if err := netlink.LinkAdd(s.link); err != nil {
		return nil, fmt.Errorf("add a veth pair: %w", err)
	}
	namespace, err := netns.GetFromPid(s.holder.Process.Pid)
	if err != nil {
		return nil, err
	}
	defer func() { _ = namespace.Close() }()
	inside, err := netlink.NewHandleAt(namespace, syscall.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	defer inside.Close()
	return s, errors.Join(raise(new(netlink.Handle), s.link.Name, s.gateway), raise(inside, "uplink", fmt.Sprintf("192.0.2.%d", 4*n+2)))
}

func raise(h *netlink.Handle, name, address string) error {
	link, err := h.LinkByName(name)
	if err != nil {
		return err
	}
	parsed, err := netlink.ParseAddr(address + "/30")
	if err != nil {
		return err
	}
	return errors.Join(h.AddrAdd(link, parsed), h.LinkSetUp(link))
}

// enter is the prefix of a command that runs in the segment.
func (s *segment) enter() []string {
	return []string{"nsenter", "--net", "--target", strconv.Itoa(s.holder.Process.Pid)}
}

// cut drops every packet, and resets no connection.
func (s *segment) cut() error { return netlink.LinkSetDown(s.link) }

func (s *segment) mend() error { return netlink.LinkSetUp(s.link) }

// release lets go of the namespace. The kernel removes the pair once nothing else holds it.
func (s *segment) release() error {
	err := s.holder.Process.Kill()
	_ = s.holder.Wait() // it was killed
	return err
}
