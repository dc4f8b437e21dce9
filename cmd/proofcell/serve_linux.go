package main

import "syscall"

// workerAttributes keep a terminal's signals from the worker, which would take the one
// from serve for a second. If serve dies, the worker drains, or ends if it already does.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
