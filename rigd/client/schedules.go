package client

import (
	"context"
	"time"
)

// NewSchedule gives an entity work at some times. It has exactly one of Cron, Every and At.
type NewSchedule struct {
	Entity   string    `json:"entity,omitempty" doc:"An entity's token implies it."`
	Name     string    `json:"name"`
	Cron     string    `json:"cron,omitempty" doc:"Five fields, as in 0 7 * * mon-fri, or @daily."`
	Timezone string    `json:"timezone,omitempty" doc:"Of cron. Default: UTC."`
	Every    Duration  `json:"every,omitempty"`
	At       time.Time `json:"at,omitzero"`
	Body     string    `json:"body,omitempty" doc:"Of the mail or the task. Default: the schedule's name."`
	Queue    string    `json:"queue,omitempty" doc:"Add a task to this queue. Default: mail the entity."`
	Missed   string    `json:"missed,omitempty" doc:"once (the default), skip or all."`
	Overlap  string    `json:"overlap,omitempty" doc:"skip (the default) or allow."`
}

// Schedule is a schedule, and where it stands.
type Schedule struct {
	NewSchedule
	Webhook     string      `json:"webhook,omitempty" doc:"The path to call, for a schedule that has no times."`
	Workflow    string      `json:"workflow,omitempty" doc:"That it runs, in place of a body."`
	InSpec      bool        `json:"in_spec" doc:"It can be changed only there."`
	Next        []time.Time `json:"next" doc:"Up to five slots."`
	Last        time.Time   `json:"last,omitzero" doc:"The latest slot that was used or skipped."`
	Skipped     int         `json:"skipped" doc:"Slots in a row that gave no work, because of overlap or the precheck."`
	Awaits      string      `json:"awaits,omitempty" doc:"The id of the unfinished mail or task that they were skipped for."`
	Failures    int         `json:"failures" doc:"In a row."`
	Failure     string      `json:"failure,omitempty"`
	PausedUntil time.Time   `json:"paused_until,omitzero" doc:"The end of its backoff."`
}

// Schedules is a page of schedules.
type Schedules struct {
	Schedules []Schedule `json:"schedules"`
	Paging
}

// Hooked is the answer to a webhook.
type Hooked struct {
	ID       string `json:"id" doc:"Of the mail or the task."`
	Repeated bool   `json:"repeated" doc:"The delivery was seen before, and gave no new work."`
}

// Schedules lists those of one entity, or of all that the caller may see.
func (c *Client) Schedules(ctx context.Context, entity string, page Page) (Schedules, error) {
	return call[Schedules](ctx, c, get(page.query().with("entity", entity), "schedules"))
}

// SetSchedule adds a schedule beside those of an entity's spec, or changes the one of that name.
func (c *Client) SetSchedule(ctx context.Context, s NewSchedule) (Schedule, error) {
	return call[Schedule](ctx, c, post(s, "schedules"))
}

// RemoveSchedule removes one that [Client.SetSchedule] added.
func (c *Client) RemoveSchedule(ctx context.Context, entity, name string) error {
	r := remove("schedules", name)
	r.query = query{}.with("entity", entity)
	_, err := call[Done](ctx, c, r)
	return err
}
