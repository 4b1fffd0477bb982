package client

import (
	"context"
	"time"
)

// Trace is all that the caller may see of one chain of causes. Each list holds its first 1000 items, and memories their first 100.
type Trace struct {
	ID        string      `json:"id"`
	Messages  []Message   `json:"messages"`
	Tasks     []Task      `json:"tasks"`
	Runs      []TracedRun `json:"runs"`
	Jobs      []Job       `json:"jobs" doc:"The runs of on-demand entities, with what each cost. One may serve several traces."`
	Memories  []Memory    `json:"memories"`
	Approvals []Approval  `json:"approvals"`
	Effects   []Effect    `json:"effects"`
	Cost      []Cost      `json:"cost" doc:"What was reserved against budgets. Spending that nobody reported is not known."`
	Cut       bool        `json:"cut,omitempty" doc:"A list has more."`
}

// TracedRun is a run that acted in a trace.
type TracedRun struct {
	ID     string    `json:"id"`
	Entity string    `json:"entity"`
	Host   string    `json:"host"`
	At     time.Time `json:"at" doc:"When it first did."`
}

// Cost is what was spent of one unit, and what is still reserved.
type Cost struct {
	Unit     string  `json:"unit"`
	Spent    float64 `json:"spent"`
	Reserved float64 `json:"reserved"`
}

// Trace returns what belongs to a trace.
func (c *Client) Trace(ctx context.Context, id string) (Trace, error) {
	return call[Trace](ctx, c, get(nil, "traces", id))
}

// LedgerEntry is one link of the ledger.
type LedgerEntry struct {
	Seq     int64     `json:"seq"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Kind    string    `json:"kind"`
	Entity  string    `json:"entity"`
	Subject string    `json:"subject" doc:"The id of the approval, effect, reservation or token."`
	Digest  string    `json:"digest" doc:"Of what was decided or done."`
	Hash    string    `json:"hash" doc:"Of this entry and all before it. Empty for a moment after it is written."`
}

// Ledger is a page of the ledger.
type Ledger struct {
	Entries []LedgerEntry `json:"entries"`
	Paging
}

// Audit is the outcome of verifying the ledger.
type Audit struct {
	Entries  int64    `json:"entries" doc:"That were checked."`
	Pruned   int64    `json:"pruned" doc:"Entries before the checkpoint."`
	Head     string   `json:"head" doc:"SEQ:HASH of the last entry. Keep it elsewhere, and pass it to a later verification."`
	Problems []string `json:"problems" doc:"Empty if the chain is whole."`
}

// Ledger lists the entries of one entity, or all.
func (c *Client) Ledger(ctx context.Context, entity string, newest bool, page Page) (Ledger, error) {
	return call[Ledger](ctx, c, get(page.query().with("entity", entity).newest(newest), "audit"))
}

// Audit follows the ledger's chain. head is that of an earlier verification, which the chain must still pass through, or empty.
func (c *Client) Audit(ctx context.Context, head string) (Audit, error) {
	return call[Audit](ctx, c, get(query{}.with("head", head), "audit", "verify"))
}

// HaltOrder halts an entity or the whole fleet, or lets it resume.
type HaltOrder struct {
	Entity string `json:"entity,omitempty" doc:"Default: the whole fleet."`
	Reason string `json:"reason,omitempty"`
}

// Halt is an order that is in force.
type Halt struct {
	HaltOrder
	Actor string    `json:"actor"`
	At    time.Time `json:"at"`
}

// Halts are the orders in force.
type Halts struct {
	Halts    []Halt   `json:"halts"`
	Silent   []string `json:"silent,omitempty" doc:"The hosts that did not hear the order. They obey it when they return."`
	Stopping []string `json:"stopping,omitempty" doc:"Entities whose runs had not ended after 30 s. They are killed at the end of their stop_grace."`
}

// Halt stops runs, starts no more and refuses redemptions, until [Client.Resume]. It needs no quorum.
func (c *Client) Halt(ctx context.Context, o HaltOrder) (Halts, error) {
	return call[Halts](ctx, c, post(o, "halt"))
}

// Resume lifts a halt.
func (c *Client) Resume(ctx context.Context, o HaltOrder) (Halts, error) {
	return call[Halts](ctx, c, post(o, "resume"))
}

// Halts lists the orders in force.
func (c *Client) Halts(ctx context.Context) (Halts, error) {
	return call[Halts](ctx, c, get(nil, "halts"))
}
