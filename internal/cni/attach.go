package cni

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/invoke"
	types "github.com/containernetworking/cni/pkg/types/100"

	"proofcell/internal/atomicfile"
)

const (
	attachmentFile = "attachment.json"
	namespaceFile  = "netns"
	// pluginTimeout bounds one ADD or DEL. An interruption does not cut one
	// short: a plugin's children would outlive it, and take what DEL has freed.
	pluginTimeout = time.Minute
)

// An attachment is all that ADD and DEL must agree on.
type attachment struct {
	ID, Network, Version string
	Plugins              []json.RawMessage
	PluginDirs           []string
}

// Attach makes a namespace in dir, an empty folder, and runs ADD. Whether or not
// it fails, [Detach] must follow.
func (c *Config) Attach(ctx context.Context, dir string) (*Namespace, error) {
	a := attachment{ID: "proofcell-" + strings.ToLower(rand.Text()), Network: c.list.Name, Version: c.list.CNIVersion, PluginDirs: c.pluginDirs}
	for _, plugin := range c.list.Plugins {
		a.Plugins = append(a.Plugins, plugin.Bytes)
	}
	n, err := a.add(ctx, dir, c.list)
	if err != nil {
		return nil, fmt.Errorf("attach to the CNI network %s: %w", a.Network, err)
	}
	return n, nil
}

func (a attachment) add(ctx context.Context, dir string, list *libcni.NetworkConfigList) (*Namespace, error) {
	n := &Namespace{path: filepath.Join(dir, namespaceFile)}
	if err := createNamespace(n.path); err != nil {
		return nil, err
	}
	saved, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	if err := atomicfile.Write(filepath.Join(dir, attachmentFile), bytes.NewReader(saved), 0o600); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), pluginTimeout)
	defer cancel()
	added, err := a.runtime(dir).AddNetworkList(limited, list, a.container(n.path))
	if err = errors.Join(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	result, err := types.NewResultFromResult(added)
	if err != nil {
		return nil, err
	}
	return n, n.useDNS(result.DNS)
}

func (a attachment) runtime(dir string) *libcni.CNIConfig {
	// A plugin that fails has its standard error put into the error.
	return libcni.NewCNIConfigWithCacheDir(a.PluginDirs, dir, &invoke.DefaultExec{RawExec: &invoke.RawExec{Stderr: io.Discard}})
}

func (a attachment) container(namespace string) *libcni.RuntimeConf {
	return &libcni.RuntimeConf{ContainerID: a.ID, NetNS: namespace, IfName: "eth0"}
}

// Detach runs DEL for the attachment in dir, if there is one, and removes its
// namespace. After an error it can be called again.
func Detach(dir string) error {
	namespace, file := filepath.Join(dir, namespaceFile), filepath.Join(dir, attachmentFile)
	saved, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return removeNamespace(namespace)
	} else if err != nil {
		return err
	}
	var a attachment
	if err := json.Unmarshal(saved, &a); err != nil {
		return fmt.Errorf("read %s: %w", file, err)
	}
	if err := a.del(dir); err != nil {
		return fmt.Errorf("detach from the CNI network %s, which the next run tries again: %w", a.Network, err)
	}
	return errors.Join(os.Remove(file), removeNamespace(namespace))
}

func (a attachment) del(dir string) error {
	list := libcni.NetworkConfigList{Name: a.Network, CNIVersion: a.Version}
	for _, saved := range a.Plugins {
		plugin, err := libcni.NetworkPluginConfFromBytes(saved)
		if err != nil {
			return err
		}
		list.Plugins = append(list.Plugins, plugin)
	}
	runtime, container := a.runtime(dir), a.container(filepath.Join(dir, namespaceFile))
	if !isNamespace(container.NetNS) { // the host has restarted, and only what is on disk is left
		container.NetNS = ""
	}
	del := func(list *libcni.NetworkConfigList) error {
		ctx, cancel := context.WithTimeout(context.Background(), pluginTimeout)
		defer cancel()
		return runtime.DelNetworkList(ctx, list, container)
	}
	if result, _ := runtime.GetNetworkListCachedResult(&list, container); result != nil {
		return del(&list)
	}
	// ADD did not finish. The plugin that failed it is likely to fail DEL too, now
	// and always, and must not keep DEL from those before it.
	for _, plugin := range slices.Backward(list.Plugins) {
		one := list
		one.Plugins = []*libcni.PluginConfig{plugin}
		_ = del(&one)
	}
	return nil
}
