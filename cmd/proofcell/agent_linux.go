package main

import (
	"proofcell/guest"
	"proofcell/sandbox/runsc"
)

// dispatch returns unless this process was started as a cell's agent, or as a part of gVisor.
func dispatch() {
	if guest.Invoked() {
		guest.Main()
	}
	runsc.Dispatch()
}
