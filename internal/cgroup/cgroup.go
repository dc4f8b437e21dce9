// Package cgroup bounds the memory, CPU and tasks of a tree of processes, with
// cgroup v1, v2 or a mix of the two.
//
// [New] makes what the host and the user's systemd allow, which for an ordinary
// user may be nothing, and [Group.Enforced] tells what that was. Processes get in
// through [Group.Start] or [Group.JoinFiles].
package cgroup

// Limits bound a group. A zero field is no bound.
type Limits struct {
	Memory int64   // in bytes, with no swap
	CPUs   float64 // CPU seconds per second
	Tasks  int     // processes and threads
}
