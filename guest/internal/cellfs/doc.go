// Package cellfs builds the file system that the server sees, plants files in
// it and watches them.
//
// The agent's own root is the agent part. Each other part lies at /parts/N and
// gets an in-memory layer, so that the agent can plant files anywhere. The
// result is bound below [Root], read-only unless the part is writable, and the
// server is confined to Root.
package cellfs
