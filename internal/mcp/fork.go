package mcp

import (
	"io"
	"maps"
)

// Fork returns a client for a clone of c's server, which goes on where c was.
// c may be closed, and no call of it may be under way.
func (c *Client) Fork(stdin io.WriteCloser, stdout io.Reader) *Client {
	fork := prepare(stdin, stdout, c.responder.options)
	c.mu.Lock()
	defer c.mu.Unlock()
	fork.requests.Store(c.requests.Load())
	fork.server, fork.stateless, fork.taskTools, fork.waiting = c.server, c.stateless, maps.Clone(c.taskTools), maps.Clone(c.waiting)
	fork.run(stdin)
	return fork
}
