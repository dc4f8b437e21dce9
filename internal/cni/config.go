// Package cni attaches a network namespace to a CNI network, and resolves names
// and makes connections in it. No process runs in the namespace.
//
// All that an attachment takes is described in one folder before it is taken,
// so that [Detach] can give it back after the process has been killed:
//
//	attachment.json   the config and the plugins' folders, as they were for ADD
//	netns             the namespace, as a bind mount
//	results/          libcni's copy of ADD's result
package cni

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/invoke"

	"proofcell/internal/fault"
)

const (
	defaultConfigDir = "/etc/cni/net.d"
	// The plugins' own default, then Debian's and Fedora's places.
	defaultPluginDirs = "/opt/cni/bin:/usr/lib/cni:/usr/libexec/cni"
)

// A Config is a network whose plugins are installed.
type Config struct {
	list       *libcni.NetworkConfigList
	pluginDirs []string
}

// Load finds a network in $NETCONFPATH, and its plugins in $CNI_PATH. Its errors are input faults.
func Load(name string) (*Config, error) {
	dir := cmp.Or(os.Getenv("NETCONFPATH"), defaultConfigDir)
	list, err := libcni.LoadNetworkConf(dir, name)
	if errors.As(err, new(libcni.NotFoundError)) || errors.As(err, new(libcni.NoConfigsFoundError)) {
		return nil, fault.Input("no CNI network is named %q in %s; NETCONFPATH names another folder", name, dir)
	} else if err != nil {
		return nil, fault.Input("read the CNI networks in %s: %w", dir, err)
	}
	c := &Config{list: list}
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("CNI_PATH"), defaultPluginDirs)) {
		if absolute, err := filepath.Abs(dir); err == nil && dir != "" { // DEL may run from another folder
			c.pluginDirs = append(c.pluginDirs, absolute)
		}
	}
	for _, plugin := range list.Plugins {
		// A plugin looks for the one that gives it addresses in the same folders.
		for _, program := range []string{plugin.Network.Type, cmp.Or(plugin.Network.IPAM.Type, plugin.Network.Type)} {
			if _, err := invoke.FindInPath(program, c.pluginDirs); err != nil {
				return nil, fault.Input("the CNI network %s needs the plugin %q, which is not in %s; install it, or name its folder in CNI_PATH",
					name, program, strings.Join(c.pluginDirs, ", "))
			}
		}
	}
	return c, nil
}
