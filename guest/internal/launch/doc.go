// Package launch is the launcher: the agent's own binary, started under ptrace to
// restrict its first thread and then replace itself with the server.
//
// It runs as its package is initialised. Go initialises a package once its
// imports are done, so by importing nothing above syscall it comes before all the
// libraries of the binary, whose start would take several times as long as its own.
package launch
