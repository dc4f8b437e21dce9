package mcp

import (
	"context"
	"encoding/json"
	"errors"
)

// needsTask reports whether a tool refuses to run other than as a task. Only
// the listing says so, and it is fetched if the server has tasks at all.
func (c *Client) needsTask(ctx context.Context, tool string) (bool, error) {
	c.mu.Lock()
	unknown := c.taskTools == nil && c.server.Capabilities.Tasks
	c.mu.Unlock()
	if unknown {
		if _, err := c.Tools(ctx); errors.Is(err, ErrEnded) || (err != nil && ctx.Err() != nil) {
			return false, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.taskTools[tool] && c.server.Capabilities.Tasks, nil
}

func (c *Client) noteTaskTools(tools []Tool) {
	required := make(map[string]bool)
	for _, t := range tools {
		if scalar(get(t.Raw, "execution", "taskSupport")) == "required" {
			required[t.Name] = true
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taskTools = required
}

// runTask calls a tool as a task and waits for the task's result.
func (c *Client) runTask(ctx context.Context, params object) (response, error) {
	params["task"] = json.RawMessage(`{"ttl":60000}`)
	created, err := c.request(ctx, "tools/call", params)
	id := get(created.body, "task", "taskId")
	if err != nil || created.isError || id == nil {
		return created, err
	}
	// No polling: tasks/result blocks until the task is over.
	task := object{"taskId": id}
	r, err := c.request(ctx, "tasks/result", task)
	if err != nil && ctx.Err() != nil {
		c.out.offer(outgoing{ID: encode(c.nextID()), Method: "tasks/cancel", Params: task}.line())
	}
	return r, err
}
