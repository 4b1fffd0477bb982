package client

import (
	"context"
	"time"
)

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

// Total is what an entity or the whole store holds, beside its budget.
type Total struct {
	Bytes    int64  `json:"bytes"`
	MaxBytes *int64 `json:"max_bytes" nullable:"true"`
}

// Usage is an entity's use of memory.
type Usage struct {
	Entity   string               `json:"entity"`
	Tiers    map[string]TierUsage `json:"tiers"`
	History  TierUsage            `json:"history" doc:"Versions that were superseded, and proposals that were rejected."`
	Proposed TierUsage            `json:"proposed" doc:"Facts that wait for review."`
	Backlog  TierUsage            `json:"backlog" doc:"Episodes that were evicted, and wait to be condensed."`
	Total    Total                `json:"total"`
	Store    Total                `json:"store"`
}

// Trial is a budget to try: for one tier, for a whole entity if Tier is empty, or for the whole store.
type Trial struct {
	Entity   string
	Tier     string
	Store    bool
	MaxBytes int64 // zero: as it is
	MaxCount int64 // likewise, and for a tier only
	MaxAge   time.Duration
	Limit    int // of the memories listed
}

// Loss is what a budget would take from one tier.
type Loss struct {
	Entity string `json:"entity"`
	Tier   string `json:"tier" doc:"A tier, or history, proposed or backlog."`
	Count  int64  `json:"count"`
	Bytes  int64  `json:"bytes"`
}

// Outcome is what a budget would remove.
type Outcome struct {
	Losses   []Loss   `json:"losses"`
	Memories []Memory `json:"memories" doc:"The first to go, of those that the caller may read."`
}

// Consolidation asks for episodes to be condensed now.
type Consolidation struct {
	Entity    string    `json:"entity,omitempty" doc:"An entity's token implies it."`
	OlderThan *Duration `json:"older_than,omitempty" doc:"Take every episode that happened this long ago. Default: those that are due."`
}

// Consolidated is the work of one step of consolidation.
type Consolidated struct {
	Episodes  int    `json:"episodes"`
	Summaries int    `json:"summaries"`
	Facts     int    `json:"facts"`
	More      bool   `json:"more" doc:"Ask again for the rest."`
	Notice    string `json:"notice,omitempty" doc:"Why the configured model was not used."`
}

// Usage returns an entity's use of memory; the caller's own if entity is empty.
func (c *Client) Usage(ctx context.Context, entity string) (Usage, error) {
	return call[Usage](ctx, c, get(query{}.with("entity", entity), "memories", "usage"))
}

// DryRun returns what a smaller budget would remove, and removes nothing.
func (c *Client) DryRun(ctx context.Context, t Trial) (Outcome, error) {
	return call[Outcome](ctx, c, get(Page{Limit: t.Limit}.query().with("entity", t.Entity).with("tier", t.Tier).on("store", t.Store).
		nonzero("max_bytes", t.MaxBytes).nonzero("max_count", t.MaxCount).flag("max_age", t.MaxAge.String(), t.MaxAge != 0), "memories", "dry-run"))
}

// Consolidate takes one step of consolidation.
func (c *Client) Consolidate(ctx context.Context, request Consolidation) (Consolidated, error) {
	return call[Consolidated](ctx, c, post(request, "memories", "consolidate"))
}
