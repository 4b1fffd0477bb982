package client

import "context"

// Correction is a new version of a memory. What it leaves out stays as it was.
type Correction struct {
	Text       string    `json:"text,omitempty"`
	Author     string    `json:"author,omitempty"`
	Tags       *[]string `json:"tags,omitempty"`
	Sources    *[]string `json:"sources,omitempty"`
	Importance *float64  `json:"importance,omitempty"`
	Confidence *float64  `json:"confidence,omitempty"`
	Pinned     *bool     `json:"pinned,omitempty"`
	Private    bool      `json:"private,omitempty" doc:"Make it private, with its history and what was derived from it. That cannot be taken back."`
}

// Removal counts what a call took out of memory.
type Removal struct {
	Removed  int64 `json:"removed" doc:"The memories that were named, with their earlier versions."`
	Derived  int64 `json:"derived" doc:"Those that went with them, because they cite them."`
	Withheld int64 `json:"withheld,omitempty" doc:"Those of a run that stay, because the caller may not remove them."`
	Lost     int64 `json:"lost,omitempty" doc:"Other episodes, evicted before, whose only record was a model's summary that went."`
}

// Undoing names a run whose writes are to be taken back.
type Undoing struct {
	Run    string `json:"run"`
	DryRun bool   `json:"dry_run,omitempty" doc:"Only count."`
}

// Erasure names an entity or a space that is to lose all its memory.
type Erasure struct {
	Entity string `json:"entity"`
}

// Correct supersedes a memory. It gets 409 if that is no longer current.
func (c *Client) Correct(ctx context.Context, id string, correction Correction) (Stored, error) {
	return call[Stored](ctx, c, post(correction, "memories", id, "correct"))
}

// History returns the versions of a memory that are kept, newest first.
func (c *Client) History(ctx context.Context, id string, page Page) (Memories, error) {
	return call[Memories](ctx, c, get(page.query(), "memories", id, "history"))
}

// Accept makes a proposed fact current. Only people can.
func (c *Client) Accept(ctx context.Context, id string) error {
	_, err := call[Done](ctx, c, post(nil, "memories", id, "accept"))
	return err
}

// Reject turns a proposed fact down. Only people can.
func (c *Client) Reject(ctx context.Context, id string) error {
	_, err := call[Done](ctx, c, post(nil, "memories", id, "reject"))
	return err
}

// Forget removes a memory, with its history and what was derived from it.
func (c *Client) Forget(ctx context.Context, id string) (Removal, error) {
	return call[Removal](ctx, c, remove("memories", id))
}

// Undo removes all that a run wrote, and brings back what that superseded.
func (c *Client) Undo(ctx context.Context, u Undoing) (Removal, error) {
	return call[Removal](ctx, c, post(u, "memories", "undo"))
}

// Erase removes every memory of an entity or a space.
func (c *Client) Erase(ctx context.Context, entity string) (Removal, error) {
	return call[Removal](ctx, c, post(Erasure{entity}, "memories", "erase"))
}
