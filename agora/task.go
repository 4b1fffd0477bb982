package agora

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// Task is a piece of work in a queue.
type Task struct {
	ID, Queue, Title, Body string
	State                  TaskState
	Reason                 string // for its last change of state
	Priority               int
	Creator, Claimant      string
	Run                    string // that added it, if one did
	About                  string // the schedule or the webhook that added it, if one did
	Workflow               string // of the entity whose name the queue has; the body is then its inputs
	Awaits                 string // what it is parked for, if it is
	Parent                 string
	Needs                  []string
	Review, Notify         bool
	Grants                 []grant.Grant // nil: its claimant keeps all of its own
	Budget                 []TaskBudget

	Attempt, Failures, MaxAttempts int // claims so far, those that failed, and the failures that end it

	Checkpoint, Result             string // JSON, or empty
	Attachments, ResultAttachments []Attachment

	CreatedAt, ReadyAt, Deadline, ExpiresAt, ClosedAt time.Time

	Trace   string
	hops    int
	lineage []string
}

// TaskBudget is what a task and its subtasks may spend of one unit.
type TaskBudget struct {
	Unit        string
	Limit, Used unit.Amount
}

const taskColumns = `id, queue, title, state, reason, priority, creator, run, claimant, about, workflow, iif(state = 'blocked', awaits, NULL), parent, review, notify, attempt, failures, max_attempts,
	created_at, iif(awaits GLOB '*/*', NULL, nullif(ready_at, 0)), deadline, nullif(expires_at, 0), closed_at, trace, hops, lineage, grants, attachments, results, checkpoint, result, body,
	(SELECT json_group_array(needs) FROM task_needs WHERE task = tasks.id),
	(SELECT json_group_array(json_object('Unit', unit, 'Limit', cap, 'Used', used)) FROM purses WHERE task = tasks.id)`

func (t *Task) columns() []any {
	return []any{
		&t.ID, &t.Queue, &t.Title, &t.State, &t.Reason, &t.Priority, &t.Creator, &t.Run, &t.Claimant, &t.About, &t.Workflow, &t.Awaits, &t.Parent, &t.Review, &t.Notify, &t.Attempt, &t.Failures, &t.MaxAttempts,
		&t.CreatedAt, &t.ReadyAt, &t.Deadline, &t.ExpiresAt, &t.ClosedAt, &t.Trace, &t.hops, store.JSON(&t.lineage), store.JSON(&t.Grants),
		store.JSON(&t.Attachments), store.JSON(&t.ResultAttachments), &t.Checkpoint, &t.Result, &t.Body, store.JSON(&t.Needs), store.JSON(&t.Budget),
	}
}

func (a *Agora) task(ctx context.Context, id string) (Task, error) {
	if err := ident.CheckText("a task's id", id, maxID); err != nil {
		return Task{}, err
	}
	t, found, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+taskColumns+` FROM tasks WHERE id = ?`, id), (*Task).columns)
	if err == nil && !found {
		err = fault.NotFound.Errorf("there is no task %.40q; a finished one is kept for at most 30 days", id)
	}
	return t, err
}

// Task returns one task to its creator, its claimant or a reader of its queue. It waits for the task to finish or come up for review.
func (a *Agora) Task(ctx context.Context, caller grant.Holder, id string, wait time.Duration) (t Task, err error) {
	if err := checkWait(wait); err != nil {
		return t, err
	}
	err = a.waitFor(ctx, &a.subjects, id, wait, func() (_ bool, never time.Time, err error) {
		if t, err = a.task(ctx, id); err == nil && caller.Name != t.Creator && caller.Name != t.Claimant {
			err = caller.Require(grant.TaskRead, t.Queue)
		}
		return !t.ClosedAt.IsZero() || t.State == InReview, never, err
	})
	if err != nil {
		return Task{}, err
	}
	return t, nil
}

// TaskFilter selects tasks. A field that is empty selects all.
type TaskFilter struct {
	Queue, Parent, Trace string
	State                TaskState // or "unfinished"
}

// Tasks returns a page of the tasks that the caller may read.
func (a *Agora) Tasks(ctx context.Context, caller grant.Holder, f TaskFilter, page store.Page) ([]Task, string, error) {
	where, err := scope(caller, grant.TaskRead, "queue", f.Queue)
	if err != nil {
		return nil, "", err
	}
	if f.State == "unfinished" {
		where, f.State = where.Append(`AND closed_at IS NULL`), ""
	}
	return store.Listing[Task]{
		Table: "tasks", Where: where.Join(equal("state", f.State)).Join(equal("parent", f.Parent)).Join(equal("trace", f.Trace)),
		Bytes: "bytes", Columns: taskColumns, Scan: (*Task).columns,
	}.Page(store.Patiently(ctx), a.store, page)
}

// Queue counts the unfinished tasks of a queue.
type Queue struct {
	Name                           string
	Blocked, Open, Claimed, Review int64
}

// Queues returns those that the caller may read and that have unfinished tasks, by name.
func (a *Agora) Queues(ctx context.Context, caller grant.Holder) ([]Queue, error) {
	return store.Select(ctx, a.store, store.Current, store.SQL(`SELECT name, sum(tasks * (state = 'blocked')), sum(tasks * (state = 'open')),
		sum(tasks * (state = 'claimed')), sum(tasks * (state = 'review')) FROM queues WHERE`).Join(permitted(caller, grant.TaskRead, "name")).Append(`GROUP BY name ORDER BY name`),
		func(q *Queue) []any { return []any{&q.Name, &q.Blocked, &q.Open, &q.Claimed, &q.Review} })
}

// Accept makes a task that is in review done.
func (a *Agora) Accept(ctx context.Context, caller grant.Holder, id, reason string) (Task, error) {
	return a.manage(ctx, caller, id, accept, reason)
}

// Reject sends a task that is in review back, which counts as a failed attempt.
func (a *Agora) Reject(ctx context.Context, caller grant.Holder, id, reason string) (Task, error) {
	return a.manage(ctx, caller, id, reject, reason)
}

// Cancel ends a task, with its subtasks and the tasks that need it.
func (a *Agora) Cancel(ctx context.Context, caller grant.Holder, id, reason string) (Task, error) {
	return a.manage(ctx, caller, id, cancel, reason)
}

// Retry gives a task that failed or was cancelled a fresh set of attempts, and drops a deadline that has passed.
func (a *Agora) Retry(ctx context.Context, caller grant.Holder, id, reason string) (Task, error) {
	return a.manage(ctx, caller, id, retry, reason)
}

// manage makes a move for the task's creator, or for one who may manage its queue.
func (a *Agora) manage(ctx context.Context, caller grant.Holder, id string, v verb, reason string) (Task, error) {
	t, err := a.task(ctx, id)
	if err = cmp.Or(err, checkReason(reason)); err == nil && caller.Name != t.Creator {
		err = caller.Require(grant.TaskManage, t.Queue)
	}
	if err == nil && v == accept && entityOf(caller) == t.Claimant && t.Claimant != "" {
		err = fault.Denied.Errorf("%s did task %s, and so cannot accept it; another must review it", caller.Name, id)
	}
	if err != nil {
		return Task{}, err
	}
	m := move{verb: v, where: store.SQL(`id = ?`, id), reason: store.SQL(`?`, cmp.Or(reason, v.past()+" by "+caller.Name))}
	if v == retry {
		m.set = store.SQL(`failures = 0, ready_at = 0, awaits = NULL, deadline = iif(deadline > ?, deadline, (SELECT deadline FROM tasks p WHERE p.id = tasks.parent))`, a.now())
		m.then = append(a.fitsIn(t), needsCanBeMet(id), sourcesHold(id))
		m.then = append(m.then, a.escrowHolds(t)...)
	}
	err = a.makeMove(ctx, m)
	if t, lookErr := a.task(ctx, id); err == nil || lookErr != nil {
		return t, cmp.Or(err, lookErr)
	} else if store.Tripped(err, "moved") {
		return Task{}, fault.Conflict.Errorf("task %s is %s, and so cannot be %s", id, t.State, v.past())
	}
	return Task{}, a.taskRefusals(t).of(err)
}
