package client

import (
	"context"
	"encoding/json"
	"time"
)

// NewCheckpoint is a step that was taken in the work on a message or a task.
type NewCheckpoint struct {
	Number int             `json:"number" minimum:"0" doc:"How many the transcript has before it."`
	Key    string          `json:"key" doc:"Names the step."`
	Data   json.RawMessage `json:"data" doc:"Any JSON."`
}

// Checkpoint is a step that was recorded.
type Checkpoint struct {
	NewCheckpoint
	Run string    `json:"run,omitempty"`
	At  time.Time `json:"at"`
}

// Transcript is the checkpoints of the work on one message or task, whose id it has.
type Transcript struct {
	ID          string       `json:"id"`
	Entity      string       `json:"entity"`
	Checkpoints []Checkpoint `json:"checkpoints"`
	Paging
}

// TranscriptHead sums a transcript up.
type TranscriptHead struct {
	ID          string    `json:"id"`
	Entity      string    `json:"entity"`
	State       string    `json:"state" doc:"Of its message or task."`
	Awaits      string    `json:"awaits,omitempty" doc:"What that is parked for."`
	Checkpoints int       `json:"checkpoints"`
	StartedAt   time.Time `json:"started_at"`
	EndedAt     time.Time `json:"ended_at,omitzero"`
}

// Transcripts is a page of transcripts.
type Transcripts struct {
	Transcripts []TranscriptHead `json:"transcripts"`
	Paging
}

// Record adds a checkpoint to the transcript of a message or a task. It gets 409 unless the caller holds that.
func (c *Client) Record(ctx context.Context, id string, step NewCheckpoint) error {
	_, err := call[Done](ctx, c, post(step, "transcripts", id))
	return err
}

// Transcript returns a whole one.
func (c *Client) Transcript(ctx context.Context, id string) (whole Transcript, err error) {
	for next := (Page{Limit: 1000}); ; {
		page, err := call[Transcript](ctx, c, get(next.query(), "transcripts", id))
		whole.ID, whole.Entity, whole.Checkpoints = page.ID, page.Entity, append(whole.Checkpoints, page.Checkpoints...)
		if next.Cursor = page.NextCursor; next.Cursor == "" {
			return whole, err
		}
	}
}

// Transcripts lists an entity's, newest first.
func (c *Client) Transcripts(ctx context.Context, entity string, page Page) (Transcripts, error) {
	return call[Transcripts](ctx, c, get(page.query().with("entity", entity), "transcripts"))
}
