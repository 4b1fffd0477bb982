package mcp

import (
	"context"
	"slices"
	"sync"
)

// callID is all that a notice of cancellation says of the call that it means.
type callID struct{ token, id string }

// calls are the tool calls under way. Before the protocol of 2026-07-28 a client cancels one by
// another request, and leaves the first open. The SDK cannot match the two without a session, so
// a cancelled wait would go on, and take mail or a task that nobody sees. The zero value is ready to use.
type calls struct {
	mu   sync.Mutex
	open map[callID][]*context.CancelFunc
}

func (c *calls) add(id callID, cancel context.CancelFunc) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[callID][]*context.CancelFunc{}
	}
	c.open[id] = append(c.open[id], &cancel)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.open[id] = slices.DeleteFunc(c.open[id], func(other *context.CancelFunc) bool { return other == &cancel })
		if len(c.open[id]) == 0 {
			delete(c.open, id)
		}
	}
}

// cancel does nothing if clients that share a token have several calls with that id.
func (c *calls) cancel(id callID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if open := c.open[id]; len(open) == 1 {
		(*open[0])()
	}
}
