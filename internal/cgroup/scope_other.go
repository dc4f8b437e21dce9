//go:build !linux

package cgroup

// EnterScope has nothing to do: only Linux has cgroups.
func EnterScope() error { return nil }
