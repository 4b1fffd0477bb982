package client

import (
	"context"
	"encoding/json"
	"time"
)

// NewTask is a task to add.
type NewTask struct {
	Queue       string       `json:"queue"`
	Title       string       `json:"title"`
	Body        string       `json:"body,omitempty"`
	Workflow    string       `json:"workflow,omitempty" doc:"Run this workflow of the entity whose name the queue has. The body is then its inputs, as a JSON object."`
	Priority    int          `json:"priority,omitempty" doc:"From -1000 to 1000; higher is claimed first."`
	Needs       []string     `json:"needs,omitempty" doc:"The ids of tasks that must be done first."`
	Parent      string       `json:"parent,omitempty" doc:"The id of the task that this is a part of."`
	Review      bool         `json:"review,omitempty" doc:"Its result has to be accepted before it is done."`
	Notify      bool         `json:"notify,omitempty" doc:"Mail its creator when it finishes, or is ready for review."`
	MaxAttempts int          `json:"max_attempts,omitempty" doc:"Failed attempts that end it. Default: 5."`
	Backoff     *Duration    `json:"backoff,omitempty" doc:"The pause after its first failure, which doubles up to 1h. Default: 1s."`
	Deadline    time.Time    `json:"deadline,omitzero" doc:"When it fails if it is unfinished. It is never later than its parent's."`
	Budget      []Money      `json:"budget,omitempty" doc:"What it and its subtasks may spend, out of its parent's budget."`
	Grants      []string     `json:"grants,omitzero" doc:"All that its claimant may do meanwhile. Default: what it inherits."`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Task is a piece of work in a queue.
type Task struct {
	ID          string       `json:"id"`
	Queue       string       `json:"queue"`
	Title       string       `json:"title"`
	Body        string       `json:"body,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	State       string       `json:"state" enum:"blocked,open,claimed,review,done,failed,cancelled"`
	Reason      string       `json:"reason,omitempty" doc:"Why its last attempt ended, or it was cancelled."`
	Priority    int          `json:"priority,omitempty"`
	Creator     string       `json:"creator"`
	About       string       `json:"about,omitempty" doc:"Set by Rig alone: schedule/NAME or webhook/NAME, of its creator."`
	Workflow    string       `json:"workflow,omitempty"`
	Awaits      string       `json:"awaits,omitempty" doc:"What it is parked for: approval/ID, effect/ID, task/ID or time."`
	Claimant    string       `json:"claimant,omitempty" doc:"The last."`
	Parent      string       `json:"parent,omitempty"`
	Needs       []string     `json:"needs,omitempty"`
	Review      bool         `json:"review,omitempty"`
	Notify      bool         `json:"notify,omitempty"`
	Grants      []string     `json:"grants,omitzero" doc:"Absent: its claimant keeps all of its own."`
	Budget      []TaskBudget `json:"budget,omitempty"`

	Attempt     int `json:"attempt" doc:"Claims so far. It only rises, so it can fence a write to another system."`
	Failures    int `json:"failures"`
	MaxAttempts int `json:"max_attempts"`

	Checkpoint        json.RawMessage `json:"checkpoint,omitempty"`
	Result            json.RawMessage `json:"result,omitempty"`
	ResultAttachments []Attachment    `json:"result_attachments,omitempty"`

	CreatedAt time.Time `json:"created_at"`
	ReadyAt   time.Time `json:"ready_at,omitzero" doc:"The end of its last backoff."`
	Deadline  time.Time `json:"deadline,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"When its claim runs out."`
	ClosedAt  time.Time `json:"closed_at,omitzero"`
	Trace     string    `json:"trace"`
}

// TaskBudget is what a task and its subtasks may spend of one unit.
type TaskBudget struct {
	Unit  string  `json:"unit"`
	Limit float64 `json:"limit"`
	Used  float64 `json:"used" doc:"Reserved or spent."`
}

// Tasks is a page of tasks.
type Tasks struct {
	Tasks []Task `json:"tasks"`
	Paging
}

// TaskQuery selects tasks. A field that is empty selects all.
type TaskQuery struct {
	Queue, Parent, Trace string
	State                string // or "unfinished"
	Newest               bool
	Page
}

// Queue counts the unfinished tasks of a queue.
type Queue struct {
	Name    string `json:"name"`
	Blocked int64  `json:"blocked"`
	Open    int64  `json:"open"`
	Claimed int64  `json:"claimed"`
	Review  int64  `json:"review"`
}

// Queues is a page of queues.
type Queues struct {
	Queues []Queue `json:"queues"`
	Paging
}

// Bid asks for a task.
type Bid struct {
	Queue string   `json:"queue,omitempty"`
	Task  string   `json:"task,omitempty" doc:"The id of a certain task, in place of a queue."`
	Lease Duration `json:"lease,omitempty" doc:"How long the claim lasts unless it is renewed, up to 1d. Default: 5m."`
	Wait  Duration `json:"wait,omitempty" doc:"For a task, up to 5m. Default: none."`
}

// Claim is the right to work on a task.
type Claim struct {
	Task  Task   `json:"task"`
	Claim string `json:"claim"`
}

// Renewal keeps a claim.
type Renewal struct {
	Claim      string          `json:"claim"`
	Lease      Duration        `json:"lease,omitempty" doc:"From now. Default: as before."`
	Checkpoint json.RawMessage `json:"checkpoint,omitempty" doc:"Any JSON, for the next attempt."`
}

// Completion ends a claim with a result.
type Completion struct {
	Claim       string          `json:"claim"`
	Result      json.RawMessage `json:"result,omitempty" doc:"Any JSON."`
	Attachments []Attachment    `json:"attachments,omitempty"`
}

// Handback ends a claim without a result.
type Handback struct {
	Claim      string          `json:"claim"`
	Reason     string          `json:"reason,omitempty"`
	Checkpoint json.RawMessage `json:"checkpoint,omitempty" doc:"Any JSON, for the next attempt."`
}

// Failure ends a claim as a failed attempt.
type Failure struct {
	Handback
	Final bool `json:"final,omitempty" doc:"No further attempt is worth making."`
}

// Reason says why.
type Reason struct {
	Reason string `json:"reason,omitempty"`
}

// AddTask puts a task in a queue and returns its id.
func (c *Client) AddTask(ctx context.Context, t NewTask) (string, error) {
	created, err := call[Created](ctx, c, post(t, "tasks"))
	return created.ID, err
}

// Task returns one task, having waited for it to finish or to be ready for review.
func (c *Client) Task(ctx context.Context, id string, wait time.Duration) (Task, error) {
	return call[Task](ctx, c, get(query{}.wait(wait), "tasks", id))
}

// Tasks lists the tasks that the caller may read.
func (c *Client) Tasks(ctx context.Context, q TaskQuery) (Tasks, error) {
	return call[Tasks](ctx, c, get(q.query().with("queue", q.Queue).with("parent", q.Parent).with("state", q.State).with("trace", q.Trace).newest(q.Newest), "tasks"))
}

// Queues lists the queues that have unfinished tasks.
func (c *Client) Queues(ctx context.Context, page Page) (Queues, error) {
	return call[Queues](ctx, c, get(page.query(), "queues"))
}

// Claim takes a task. It returns nil if there is none.
func (c *Client) Claim(ctx context.Context, b Bid) (*Claim, error) {
	return call[*Claim](ctx, c, post(b, "tasks", "claim"))
}

// RenewClaim makes a claim last longer. Like every call with a claim, it gets 409 once that is lost.
func (c *Client) RenewClaim(ctx context.Context, id string, r Renewal) (Task, error) {
	return call[Task](ctx, c, post(r, "tasks", id, "renew"))
}

// CompleteTask ends a claim with a result.
func (c *Client) CompleteTask(ctx context.Context, id string, done Completion) (Task, error) {
	return call[Task](ctx, c, post(done, "tasks", id, "complete"))
}

// FailTask ends a claim as a failed attempt.
func (c *Client) FailTask(ctx context.Context, id string, f Failure) (Task, error) {
	return call[Task](ctx, c, post(f, "tasks", id, "fail"))
}

// ReleaseTask gives a task back without using up an attempt. It opens again at once, or when its subtasks are finished.
func (c *Client) ReleaseTask(ctx context.Context, id string, h Handback) (Task, error) {
	return call[Task](ctx, c, post(h, "tasks", id, "release"))
}

// AcceptTask makes a task that is in review done.
func (c *Client) AcceptTask(ctx context.Context, id, reason string) (Task, error) {
	return call[Task](ctx, c, post(Reason{reason}, "tasks", id, "accept"))
}

// RejectTask sends a task that is in review back, as a failed attempt.
func (c *Client) RejectTask(ctx context.Context, id, reason string) (Task, error) {
	return call[Task](ctx, c, post(Reason{reason}, "tasks", id, "reject"))
}

// CancelTask ends a task, with its subtasks and the tasks that need it.
func (c *Client) CancelTask(ctx context.Context, id, reason string) (Task, error) {
	return call[Task](ctx, c, post(Reason{reason}, "tasks", id, "cancel"))
}

// RetryTask gives a task that failed or was cancelled a fresh set of attempts.
func (c *Client) RetryTask(ctx context.Context, id, reason string) (Task, error) {
	return call[Task](ctx, c, post(Reason{reason}, "tasks", id, "retry"))
}
