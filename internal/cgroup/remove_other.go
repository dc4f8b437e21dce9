//go:build !linux

package cgroup

// Remove has nothing to do: only Linux has cgroups.
func Remove(string) error { return nil }
