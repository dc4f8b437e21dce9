//go:build !linux

package cni

import "errors"

var errLinuxOnly = errors.New("network namespaces need Linux")

func createNamespace(string) error           { return errLinuxOnly }
func isNamespace(string) bool                { return false }
func removeNamespace(string) error           { return nil }
func inNamespace(string, func() error) error { return errLinuxOnly }
