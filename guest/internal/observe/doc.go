// Package observe traces the server and all that it starts. It cancels the
// calls that are refused, and turns the others that the filter stops into events.
//
// An event is queued before its process goes on. So once the host has read a
// reply, every call that came before the reply is in the feed.
package observe
