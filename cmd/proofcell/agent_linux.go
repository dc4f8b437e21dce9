package main

import "proofcell/guest"

// dispatchAgent returns unless this process was started as a cell's agent.
func dispatchAgent() {
	if guest.Invoked() {
		guest.Main()
	}
}
