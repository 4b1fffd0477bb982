package client

import (
	"context"
	"time"
)

// The tiers of memory.
const (
	Working  = "working"
	Episodic = "episodic"
	Semantic = "semantic"
)

// NewMemory is a memory to store. Only Text is required.
type NewMemory struct {
	Entity       string    `json:"entity,omitempty" doc:"An entity's token implies it."`
	Tier         string    `json:"tier,omitempty" doc:"working, episodic (the default) or semantic."`
	Text         string    `json:"text"`
	Key          string    `json:"key,omitempty" doc:"In the working and semantic tiers, a write replaces the entry with its key."`
	Author       string    `json:"author,omitempty" doc:"Only a label; the server records the real actor."`
	Conversation string    `json:"conversation,omitempty"`
	At           time.Time `json:"at,omitzero" doc:"When it happened. Default: now."`
	Tags         []string  `json:"tags,omitempty"`
	Pinned       bool      `json:"pinned,omitempty" doc:"Never evict it."`
	Private      bool      `json:"private,omitempty" doc:"For the entity and the owner alone."`
}

// Memory is a stored memory.
type Memory struct {
	ID string `json:"id"`
	NewMemory
	Actor     string    `json:"actor"`
	Run       string    `json:"run,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

// Memories is a page of memories.
type Memories struct {
	Memories []Memory `json:"memories"`
	Paging
	Freshness
}

// Stored names a memory that was accepted.
type Stored struct {
	ID      string `json:"id"`
	Spooled bool   `json:"spooled,omitempty" doc:"There is no quorum, so it waits on this host, and may yet be set aside."`
}

// SpooledMemory is a memory in a host's spool.
type SpooledMemory struct {
	Memory
	Refusal string `json:"refusal,omitempty" doc:"Why it was set aside. Absent while it waits."`
}

// Spool is a page of a host's spool.
type Spool struct {
	Memories []SpooledMemory `json:"memories"`
	Paging
}

// MemoryQuery selects memories.
type MemoryQuery struct {
	Entity string
	Text   string // any text; without it, the newest come first
	Tier   string
	Key    string
	Stale  bool // without quorum, read a local replica
	Page
}

// TierUsage is what a tier holds, beside its budget.
type TierUsage struct {
	Bytes       int64     `json:"bytes"`
	Count       int64     `json:"count"`
	PinnedBytes int64     `json:"pinned_bytes"`
	PinnedCount int64     `json:"pinned_count"`
	Evicted     int64     `json:"evicted" doc:"Entries evicted so far."`
	MaxBytes    int64     `json:"max_bytes"`
	MaxCount    int64     `json:"max_count"`
	MaxAge      *Duration `json:"max_age" nullable:"true"`
}

// Usage is an entity's use of memory.
type Usage struct {
	Entity string               `json:"entity"`
	Tiers  map[string]TierUsage `json:"tiers"`
}

// Remember stores a memory and returns its id.
func (c *Client) Remember(ctx context.Context, m NewMemory) (string, error) {
	stored, err := c.Store(ctx, m)
	return stored.ID, err
}

// Store is [Client.Remember] for a caller that wants to know if the memory was only spooled.
func (c *Client) Store(ctx context.Context, m NewMemory) (Stored, error) {
	return call[Stored](ctx, c, post(m, "memories"))
}

// Spool lists an entity's memories that wait on the daemon's host, or were set aside there.
func (c *Client) Spool(ctx context.Context, entity string, page Page) (Spool, error) {
	return call[Spool](ctx, c, get(page.query().with("entity", entity), "memories", "spool"))
}

// Recall returns memories, best first.
func (c *Client) Recall(ctx context.Context, q MemoryQuery) (Memories, error) {
	return call[Memories](ctx, c, get(q.query().with("entity", q.Entity).with("q", q.Text).with("tier", q.Tier).with("key", q.Key).
		flag("stale", "true", q.Stale), "memories"))
}

// Memory returns one memory.
func (c *Client) Memory(ctx context.Context, id string) (Memory, error) {
	return call[Memory](ctx, c, get(nil, "memories", id))
}

// Forget removes a memory.
func (c *Client) Forget(ctx context.Context, id string) error {
	_, err := call[Done](ctx, c, remove("memories", id))
	return err
}

// Usage returns an entity's use of memory; the caller's own if entity is empty.
func (c *Client) Usage(ctx context.Context, entity string) (Usage, error) {
	return call[Usage](ctx, c, get(query{}.with("entity", entity), "memories", "usage"))
}
