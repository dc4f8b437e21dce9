package vmm

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/firecracker-microvm/firecracker-go-sdk/client/models"
)

// The names of a VM's files in its folder.
const (
	machineFile = "machine.json"
	kernelFile  = "kernel"
	vsockFile   = "vsock"
)

func driveFile(i int) string { return fmt.Sprint("drive", i) }

// A machine is the content of Firecracker's --config-file. The SDK's model of it has no entropy device.
type machine struct {
	models.FullVMConfiguration
	Entropy struct{} `json:"entropy"`
}

func (c Config) machine() machine {
	const guestCID = 3
	var m machine
	m.BootSource = &models.BootSource{KernelImagePath: new(kernelFile), BootArgs: c.bootArgs()}
	m.MachineConfig = &models.MachineConfiguration{
		VcpuCount:       new(int64(c.VCPUs)),
		MemSizeMib:      new(int64(c.MemoryMiB)),
		TrackDirtyPages: c.Savable,
	}
	m.Vsock = &models.Vsock{GuestCid: new(int64(guestCID)), UdsPath: new(vsockFile)}
	m.NetworkInterfaces = []*models.NetworkInterface{} // Firecracker refuses null
	for i := range c.Drives {
		m.Drives = append(m.Drives, &models.Drive{
			DriveID:      new(driveFile(i)),
			PathOnHost:   new(driveFile(i)),
			IsRootDevice: new(i == 0), // adds root=/dev/vda ro to the kernel's arguments
			IsReadOnly:   new(true),
		})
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
