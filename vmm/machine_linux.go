package vmm

import (
	"fmt"
	"runtime"
	"strings"
)

// The names of a VM's files in its folder.
const (
	machineFile = "machine.json"
	kernelFile  = "kernel"
	vsockFile   = "vsock"
)

func driveFile(i int) string { return fmt.Sprint("drive", i) }

// A machine is the content of Firecracker's --config-file.
type machine struct {
	Boot    bootSource `json:"boot-source"`
	Drives  []drive    `json:"drives"`
	Size    size       `json:"machine-config"`
	Vsock   vsock      `json:"vsock"`
	Entropy struct{}   `json:"entropy"`
}

type bootSource struct {
	Kernel string `json:"kernel_image_path"`
	Args   string `json:"boot_args"`
}

type drive struct {
	ID       string `json:"drive_id"`
	Path     string `json:"path_on_host"`
	Root     bool   `json:"is_root_device"` // adds root=/dev/vda ro to the kernel's arguments
	ReadOnly bool   `json:"is_read_only"`
}

type size struct {
	VCPUs     int  `json:"vcpu_count"`
	MemoryMiB int  `json:"mem_size_mib"`
	Tracked   bool `json:"track_dirty_pages"`
}

type vsock struct {
	CID  uint32 `json:"guest_cid"`
	Path string `json:"uds_path"`
}

func (c Config) machine() machine {
	m := machine{
		Boot:  bootSource{kernelFile, c.bootArgs()},
		Size:  size{c.VCPUs, c.MemoryMiB, c.Savable},
		Vsock: vsock{3, vsockFile},
	}
	for i := range c.Drives {
		m.Drives = append(m.Drives, drive{ID: driveFile(i), Path: driveFile(i), Root: i == 0, ReadOnly: true})
	}
	return m
}

func (c Config) bootArgs() string {
	args := []string{
		"console=ttyS0", "quiet", // each byte on the console is an exit from the guest
		"reboot=k", "panic=-1", // a reboot ends Firecracker, and a panic reboots at once
		"swiotlb=noforce", "rootfstype=erofs", "init=/init",
	}
	if runtime.GOARCH == "amd64" {
		args = append(args, "pci=off")
	}
	if len(c.InitArgs) > 0 {
		args = append(append(args, "--"), c.InitArgs...)
	}
	return strings.Join(args, " ")
}
