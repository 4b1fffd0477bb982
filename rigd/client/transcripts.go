package client

import (
	"context"
	"encoding/json"
	"time"
)

// NewStep is a step that was taken in the work on a message or a task.
type NewStep struct {
	Number int             `json:"number" minimum:"0" doc:"How many the transcript has before it."`
	Key    string          `json:"key" doc:"Names the step."`
	Data   json.RawMessage `json:"data" doc:"Any JSON."`
}

// Step is a step that was recorded.
type Step struct {
	NewStep
	Run string    `json:"run,omitempty"`
	At  time.Time `json:"at"`
}

// Transcript is the checkpoints of the work on one message or task, whose id it has.
type Transcript struct {
	ID     string `json:"id"`
	Entity string `json:"entity"`
	Steps  []Step `json:"steps"`
	Paging
}

// TranscriptHead sums a transcript up.
type TranscriptHead struct {
	ID        string    `json:"id"`
	Entity    string    `json:"entity"`
	State     string    `json:"state" doc:"Of its message or task."`
	Awaits    string    `json:"awaits,omitempty" doc:"What that is parked for."`
	Steps     int       `json:"steps"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// Transcripts is a page of transcripts.
type Transcripts struct {
	Transcripts []TranscriptHead `json:"transcripts"`
	Paging
}

// Record adds a checkpoint to the transcript of a message or a task. It gets 409 unless the caller holds that.
func (c *Client) Record(ctx context.Context, id string, step NewStep) error {
	_, err := call[Done](ctx, c, post(step, "transcripts", id))
	return err
}

// Transcript returns a whole one.
func (c *Client) Transcript(ctx context.Context, id string) (whole Transcript, err error) {
	for next := (Page{Limit: 1000}); ; {
		page, err := call[Transcript](ctx, c, get(next.query(), "transcripts", id))
		whole.ID, whole.Entity, whole.Steps = page.ID, page.Entity, append(whole.Steps, page.Steps...)
		if next.Cursor = page.NextCursor; next.Cursor == "" {
			return whole, err
		}
	}
}

// Transcripts lists an entity's, newest first.
func (c *Client) Transcripts(ctx context.Context, entity string, page Page) (Transcripts, error) {
	return call[Transcripts](ctx, c, get(page.query().with("entity", entity), "transcripts"))
}
