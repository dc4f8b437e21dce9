// Package confine starts the server with every restriction in place.
//
// Go cannot run code between fork and exec, so the agent starts its own binary
// as a launcher, under ptrace. This package prepares all that package launch
// then applies.
//
// The seccomp filter refuses nothing by itself but foreign ABIs and the calls
// that get ENOSYS. It stops the others for the tracer, which asks [Refusal].
// Without a tracer a stopped call fails, so the filter fails closed. For a
// program that is to have no tracer, it gives them EPERM.
package confine
