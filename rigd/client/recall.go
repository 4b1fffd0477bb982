package client

import (
	"context"
	"time"
)

// MemoryQuery selects memories. A zero field selects everything that is current.
type MemoryQuery struct {
	Entity       string
	Text         string // any text; without it, the newest come first
	Tier         string
	Key          string
	Conversation string
	Author       string
	Tag          string
	Run          string
	Source       string    // only those that cite it
	Since, Until time.Time // bound At
	AsOf         time.Time // what was current then
	Proposed     bool      // the facts that wait for review, in place of what is current
	Oldest       bool      // without Text: in the order in which they happened
	Own          bool      // with Text: leave out the spaces that the entity is granted
	Explain      bool
	Peek         bool // the search does not count as a use
	Stale        bool // without quorum, read a local replica
	Page
}

// Memories is a page of memories.
type Memories struct {
	Memories []Memory `json:"memories"`
	Method
	Paging
	Freshness
}

// Method says how a search was made.
type Method struct {
	Mode   string `json:"mode,omitempty" doc:"lexical or hybrid. Absent without a query."`
	Notice string `json:"notice,omitempty" doc:"Why it was lexical although embeddings are configured."`
}

// Explanation accounts for a score, which is the sum of the parts times each of the factors.
type Explanation struct {
	Parts   []Signal `json:"parts"`
	Factors []Signal `json:"factors"`
}

// Signal is one reason for a score.
type Signal struct {
	Name   string  `json:"name"`
	Detail string  `json:"detail,omitempty"`
	Value  float64 `json:"value"`
}

// ContextQuery asks for the text to put in a prompt.
type ContextQuery struct {
	Entity   string
	Text     string // what the prompt is about; without it, the latest episodes are recalled
	MaxBytes int    // zero: 8 KiB
	Peek     bool   // it does not count as a use
}

// Context is memory as text for a prompt.
type Context struct {
	Text     string   `json:"text"`
	Included []string `json:"included" doc:"The ids of the memories in the text, in its order."`
	Omitted  int      `json:"omitted" doc:"How many were left out for lack of room."`
	Method
}

// Recall returns memories, best first.
func (c *Client) Recall(ctx context.Context, q MemoryQuery) (Memories, error) {
	return call[Memories](ctx, c, get(q.query().with("entity", q.Entity).with("q", q.Text).with("tier", q.Tier).with("key", q.Key).
		with("conversation", q.Conversation).with("author", q.Author).with("tag", q.Tag).with("run", q.Run).with("source", q.Source).
		time("since", q.Since).time("until", q.Until).time("as_of", q.AsOf).flag("order", "oldest", q.Oldest).
		on("proposed", q.Proposed).on("own", q.Own).on("explain", q.Explain).on("peek", q.Peek).on("stale", q.Stale), "memories"))
}

// Context returns the text to put in a prompt.
func (c *Client) Context(ctx context.Context, q ContextQuery) (Context, error) {
	return call[Context](ctx, c, get(query{}.with("entity", q.Entity).with("q", q.Text).nonzero("max_bytes", int64(q.MaxBytes)).on("peek", q.Peek),
		"memories", "context"))
}
