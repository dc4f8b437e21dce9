//go:build !linux

package main

// dispatchAgent does nothing: only Linux has cells.
func dispatchAgent() {}
