// Package wire is the protocol between the host and the agent in a cell. It is
// the same on every back end: over vsock in a microVM, and over the agent's
// standard input and output elsewhere.
//
// A [Session] multiplexes streams over that one connection. Each stream has
// its own credit, so a server that never reads its input blocks nothing else.
// The host opens one stream for each operation, sends a [Request] and reads a
// [Response]; what follows on the stream depends on the operation. The agent
// opens a stream only for a tunnelled connection. [Client] is the host's side.
//
// The host treats all that it reads as hostile: frames, messages, streams and
// events are bounded, and a peer that breaks the protocol ends the session.
package wire

// version changes with any change to the frames or messages. Both sides are
// one binary, so it only guards against a stale image or snapshot.
const version = 3

// AgentPath is where the agent's binary lies in the agent part, and the name
// that it is invoked by. Its first argument is the [Machine].
const AgentPath = "/init"

// IdleRole, in place of a Machine, makes the agent's binary exit at once with
// status 0. It is the program of a trial with no target.
const IdleRole = "idle"

// A Machine tells the agent what it was started on.
type Machine string

// The machines, one for each back end.
const (
	MicroVM    Machine = "microvm"    // its own kernel; it dials VsockPort
	Sentry     Machine = "sentry"     // gVisor, which has mounted the parts
	Namespaces Machine = "namespaces" // the host's kernel, with the host's files still in view
)

// VsockPort is the host's port that the agent dials from a microVM.
const VsockPort = 1024

// The places that a server can write, beside its own folder.
const (
	HomeDir      = "/home/user"
	WorkspaceDir = "/workspace"
	TempDir      = "/tmp"
)

// ServerID is the user and group that the server runs as.
const ServerID = 1000
