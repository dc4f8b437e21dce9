//go:build !linux

package main

// dispatch does nothing: only Linux has cells.
func dispatch() {}
