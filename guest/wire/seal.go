package wire

import (
	"errors"
	"fmt"
	"slices"
)

// A Network is a cell's interfaces and routes, as its kernel lists them.
type Network struct {
	Interfaces []Interface `json:"interfaces"`
	Routes     []Route     `json:"routes"`
}

// An Interface is one network interface.
type Interface struct {
	Name     string `json:"name"`
	Loopback bool   `json:"loopback,omitempty"`
	Up       bool   `json:"up,omitempty"`
}

// A Route is one entry of any routing table.
type Route struct {
	To        string `json:"to"`
	Interface string `json:"interface"`
	Gateway   string `json:"gateway,omitempty"`
}

// placeholders are the devices that a kernel with tunnel drivers puts into
// every new network namespace. They cannot be deleted, and carry nothing while
// they are down and nothing is beneath them.
var placeholders = []string{"tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"}

// sealed returns an error unless loopback is the only place for a packet to go.
func (n *Network) sealed() error {
	if n == nil {
		return errors.New("the cell did not list its network")
	}
	loopback := ""
	for _, i := range n.Interfaces {
		switch {
		case i.Loopback:
			loopback = i.Name
		case i.Up || !slices.Contains(placeholders, i.Name):
			return fmt.Errorf("the cell is not sealed: it has the interface %q", i.Name)
		}
	}
	if loopback == "" {
		return errors.New("the cell has no loopback interface")
	}
	for _, r := range n.Routes {
		if r.Interface != loopback || r.Gateway != "" {
			return fmt.Errorf("the cell is not sealed: it has a route to %q through %q", r.To, r.Interface)
		}
	}
	return nil
}
