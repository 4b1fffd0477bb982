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
	Summary  = "summary" // written by consolidation alone
)

// The states of a memory.
const (
	Current    = "current"
	Superseded = "superseded"
	Proposed   = "proposed" // a model extracted it, and it waits for a person
	Rejected   = "rejected"
	Evicted    = "evicted" // it waits to be condensed, and shows only in an export
)

const (
	// HandoffKey is the key of the working entry that a run leaves for the next.
	HandoffKey = "handoff"
	// Absent is the [NewMemory.Expect] of a write whose key must be free.
	Absent = "none"
)

// Space returns the name under which a shared space stands in for an entity.
func Space(name string) string { return "space:" + name }

// NewMemory is a memory to store. Only Text is required.
type NewMemory struct {
	Entity       string    `json:"entity,omitempty" doc:"An entity, or space:NAME. An entity's token implies it."`
	Tier         string    `json:"tier,omitempty" doc:"working, episodic (the default) or semantic. Consolidation writes summary."`
	Text         string    `json:"text"`
	Key          string    `json:"key,omitempty" doc:"In the working and semantic tiers, a write supersedes the entry with its key."`
	Author       string    `json:"author,omitempty" doc:"Only a label; the server records the real actor."`
	Conversation string    `json:"conversation,omitempty"`
	At           time.Time `json:"at,omitzero" doc:"When it happened. Default: now."`
	Tags         []string  `json:"tags,omitempty"`
	Sources      []string  `json:"sources,omitempty" doc:"Where it comes from: ids of memories, or any other references. It is forgotten with a memory that it cites, and private if that is."`
	Importance   *float64  `json:"importance,omitempty" doc:"From 0 to 1. What matters more is evicted later. Default: 0.5."`
	Confidence   *float64  `json:"confidence,omitempty" doc:"Of a semantic memory, from 0 to 1. It decays with disuse and grows with use. Default: 0.8."`
	Pinned       bool      `json:"pinned,omitempty" doc:"Never evict it, and put it in every context."`
	Private      bool      `json:"private,omitempty" doc:"For the entity and the owner alone."`
	Expect       string    `json:"expect,omitempty" doc:"Compare-and-set, in a write: the id of the entry that must have the key now, or none."`
}

// Memory is a stored memory.
type Memory struct {
	ID string `json:"id"`
	NewMemory
	Actor        string            `json:"actor"`
	Run          string            `json:"run,omitempty"`
	CreatedAt    time.Time         `json:"created_at"`
	State        string            `json:"state" doc:"current, superseded, proposed, rejected, or in an export evicted."`
	CurrentFrom  time.Time         `json:"current_from,omitzero"`
	CurrentUntil time.Time         `json:"current_until,omitzero"`
	Supersedes   string            `json:"supersedes,omitempty" doc:"The id of the version before it."`
	FirstVersion string            `json:"first_version,omitempty" doc:"The id with which its history began."`
	Uses         int64             `json:"uses,omitempty" doc:"How often it was recalled or stated again."`
	UsedAt       time.Time         `json:"used_at,omitzero"`
	Condensed    bool              `json:"condensed,omitempty" doc:"Consolidation has dealt with this episode."`
	Origins      map[string]Origin `json:"origins,omitempty" doc:"In an export: where its sources came from."`
	Score        *float64          `json:"score,omitempty" doc:"In the results of a search."`
	Explanation  *Explanation      `json:"explanation,omitempty" doc:"If the search asked for it."`
}

// Origin says where a memory that another cites came from, so that forgetting and undoing find the other when it is gone itself.
type Origin struct {
	FirstVersion string `json:"first_version,omitempty"`
	Run          string `json:"run,omitempty"`
}

// Stored names a memory that was accepted.
type Stored struct {
	ID       string `json:"id"`
	Known    bool   `json:"known,omitempty" doc:"The fact was there already, and the id is that entry's."`
	Redacted int    `json:"redacted,omitempty" doc:"How many secrets were replaced before it was stored."`
	Spooled  bool   `json:"spooled,omitempty" doc:"There is no quorum, so it waits on this host, and may yet be set aside."`
	Exposed  int    `json:"exposed,omitempty" doc:"Memories of others, or in spaces, that cite one which has just become private. They stay open."`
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

// Remember stores a memory and returns its id.
func (c *Client) Remember(ctx context.Context, m NewMemory) (string, error) {
	stored, err := c.Store(ctx, m)
	return stored.ID, err
}

// Store is [Client.Remember] for a caller that wants to know what became of the memory.
func (c *Client) Store(ctx context.Context, m NewMemory) (Stored, error) {
	return call[Stored](ctx, c, post(m, "memories"))
}

// HandOff leaves the caller's note for its next run, in place of the last one.
func (c *Client) HandOff(ctx context.Context, text string) error {
	_, err := c.Store(ctx, NewMemory{Tier: Working, Key: HandoffKey, Text: text})
	return err
}

// Spool lists an entity's memories that wait on the daemon's host, or were set aside there.
func (c *Client) Spool(ctx context.Context, entity string, page Page) (Spool, error) {
	return call[Spool](ctx, c, get(page.query().with("entity", entity), "memories", "spool"))
}

// Memory returns one memory, current or not.
func (c *Client) Memory(ctx context.Context, id string) (Memory, error) {
	return call[Memory](ctx, c, get(nil, "memories", id))
}
