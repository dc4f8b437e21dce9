// Package runsc is gVisor, linked into the binary that the gvisor back end starts.
// It is apart from package sandbox so that only that binary has to hold it.
package runsc
