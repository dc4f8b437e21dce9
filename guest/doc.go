// Package guest is the agent: process 1 of every cell, on every back end. It
// builds the cell's file system, plants decoys, starts the server and reports
// what the server does, as the host asks through package wire.
//
// The parts are under internal:
//
//	cellfs    the mounts, and the planting and watching of files
//	confine   what is done to the server before it starts, and the filter
//	launch    the process that does it, and then becomes the server
//	observe   the tracer, which turns filtered calls into events
//	decoynet  the seal's listing, and the decoys on loopback
//	feed      the queue of events to the host
package guest
