package vmm

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

const (
	// oldestVersion brought ACPI, by which alone the guest's kernel finds its devices.
	oldestVersion = "v1.8.0"
	// oldestSupported is the first that its makers still fix. Check it whenever pinnedVersion is raised.
	oldestSupported = "v1.15.0"
	// muteVersion may never again pass on what a restored guest sends over vsock.
	muteVersion = "v1.16.0"
)

// checkVersions fails for programs that are known not to work. Those that do not
// tell their version are left for a boot to judge.
func (p Programs) checkVersions(version string, needJailer bool) error {
	switch {
	case version == "":
		return nil
	case semver.Compare(version, oldestVersion) < 0:
		return fmt.Errorf("%s is %s, and the guest needs %s or later", p.Firecracker, version, oldestVersion)
	case version == muteVersion:
		return fmt.Errorf("%s is %s, whose guests may lose vsock in a snapshot", p.Firecracker, version)
	case !needJailer:
		return nil
	}
	if jailer := versionOf(p.Jailer); jailer != "" && jailer != version {
		return fmt.Errorf("%s is %s, but %s is %s, and the two must match", p.Firecracker, version, p.Jailer, jailer)
	}
	return nil
}

// A support ranks the versions that work.
type support int

const (
	outOfSupport support = iota
	unknownSupport
	supported
)

func supportOf(version string) support {
	switch {
	case version == "":
		return unknownSupport
	case semver.Compare(version, oldestSupported) < 0:
		return outOfSupport
	}
	return supported
}

// CheckSupport fails for a Firecracker that works, but gets no more security fixes.
func (p Programs) CheckSupport() error {
	if version := versionOf(p.Firecracker); supportOf(version) == outOfSupport {
		return fmt.Errorf("%s is %s, which gets no more security fixes: run `proofcell setup firecracker`", p.Firecracker, version)
	}
	return nil
}

// versionOf reads a line such as "Jailer v1.17.0", or returns nothing.
func versionOf(program string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.WaitDelay = time.Second
	output, _ := cmd.Output()
	if words := strings.Fields(string(output)); len(words) > 1 && semver.IsValid(words[1]) {
		return words[1]
	}
	return ""
}
