package agora

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Limits on tasks, beside those of the configuration.
const (
	maxTitle        = 1 << 10
	maxNeeds        = 100 // likewise grants, and units of a budget
	maxQueues       = 1000
	maxQueuedBytes  = 1 << 30 // of all unfinished tasks
	maxTaskAttempts = 1000

	defaultTaskAttempts = 5
	defaultBackoff      = time.Second
	maxBackoff          = time.Hour
)

// NewTask is a task as its creator gives it.
type NewTask struct {
	Queue, Title, Body string
	Workflow           string
	Priority           int
	Needs              []string // tasks that must be done first
	Parent             string
	Review             bool // its result has to be accepted
	Notify             bool // its creator gets mail when it finishes or is ready for review
	MaxAttempts        int
	Backoff            *time.Duration // after its first failure, and doubling
	Deadline           time.Time
	Budget             []Money
	Grants             []string // nil: as inherited
	Attachments        []Attachment
}

func (n NewTask) check(now time.Time) error {
	switch {
	case n.MaxAttempts < 0 || n.MaxAttempts > maxTaskAttempts:
		return fault.Invalid.Errorf("max_attempts is %d; give from 1 to %d", n.MaxAttempts, maxTaskAttempts)
	case max(len(n.Needs), len(n.Grants), len(n.Budget)) > maxNeeds:
		return fault.Invalid.Errorf("a task has at most %d each of needs, grants and budgets", maxNeeds)
	case !n.Deadline.IsZero() && !n.Deadline.After(now):
		return fault.Invalid.Errorf("the deadline %s has passed; give a later one", n.Deadline.Format(time.RFC3339))
	}
	return cmp.Or(ident.CheckName(n.Queue), checkGiven("title", n.Title, maxTitle), ident.CheckText("body", n.Body, maxBody),
		checkPriority(n.Priority), checkSpan("backoff", *n.Backoff, 0, maxBackoff))
}

// AddTask puts a task in a queue, which exists while it has any, and returns its id.
func (a *Agora) AddTask(ctx context.Context, caller grant.Holder, n NewTask) (string, error) {
	n.Backoff = cmp.Or(n.Backoff, new(defaultBackoff))
	var t Task
	id, err := store.Once(ctx, a.store, func() (_ string, statements []store.Statement, err error) {
		if t, err = a.draft(ctx, caller, n); err != nil {
			return "", nil, err
		}
		statements = slices.Concat(a.insertTask(ctx, t, *n.Backoff), attach(t.ID, t.Attachments, t.readers()...))
		if t.Notify {
			limits, _ := a.host.Inbox(caller.Name) // whoever may add a task has one
			statements = append(statements, hasRoom(caller.Name, limits))
		}
		return t.ID, statements, nil
	})
	a.announce(Hint{Queues: []string{t.Queue}})
	return id, a.taskRefusals(t).of(err)
}

// readers are the grants that show a task's attachments.
func (t Task) readers() []grant.Grant {
	return []grant.Grant{{Verb: grant.TaskRead, Target: t.Queue}, {Verb: grant.TaskClaim, Target: t.Queue}, {Verb: grant.Inbox, Target: t.Creator}}
}

// draft checks a new task, and gives it what it inherits.
func (a *Agora) draft(ctx context.Context, caller grant.Holder, n NewTask) (t Task, err error) {
	if err := cmp.Or(n.check(a.now()), caller.Require(grant.TaskAdd, n.Queue)); err != nil {
		return t, err
	}
	parent, err := a.parentFor(ctx, caller, n.Parent)
	if err != nil {
		return t, err
	}
	t = Task{
		ID: ident.New(), Queue: n.Queue, Title: n.Title, Body: n.Body, Workflow: n.Workflow, Priority: n.Priority, Creator: caller.Name, Parent: n.Parent, Review: n.Review, Notify: n.Notify,
		Needs: slices.Compact(slices.Sorted(slices.Values(n.Needs))), MaxAttempts: n.MaxAttempts, Deadline: n.Deadline,
	}
	if !parent.Deadline.IsZero() && (t.Deadline.IsZero() || t.Deadline.After(parent.Deadline)) {
		t.Deadline = parent.Deadline
	}
	for _, id := range t.Needs {
		if _, err := a.Task(ctx, caller, id, 0); err != nil {
			return t, err
		}
	}
	if parent.State == Blocked { // a part cannot start before the whole may
		t.Needs = slices.Compact(slices.Sorted(slices.Values(append(t.Needs, parent.Needs...))))
	}
	next := a.nextLink(ctx, work{id: parent.ID, trace: parent.Trace})
	t.Trace, t.hops, t.lineage = next.trace, next.hops, slices.Concat(parent.lineage, []string{t.ID})
	var budgetErr, grantsErr error
	t.Budget, budgetErr = taskBudget(n.Budget)
	t.Grants, grantsErr = delegated(caller, parent, n.Grants)
	if t.Attachments, err = a.attachable(ctx, caller, n.Attachments); cmp.Or(budgetErr, grantsErr, err) != nil {
		return t, cmp.Or(budgetErr, grantsErr, err)
	} else if t.Workflow != "" {
		err = a.asWorkflow(ctx, &t, nil)
	}
	return t, cmp.Or(err, a.checkHops(ctx, caller, next))
}

// parentFor returns the task under which the caller wants to add one, or zero for none.
func (a *Agora) parentFor(ctx context.Context, caller grant.Holder, id string) (Task, error) {
	if id == "" {
		return Task{}, nil
	}
	parent, err := a.task(ctx, id)
	if err == nil && caller.Name != parent.Creator && (caller.Name != parent.Claimant || parent.State != Claimed) {
		err = caller.Require(grant.TaskManage, parent.Queue)
	}
	if limit := a.host.Limits().MaxDepth; err == nil && len(parent.lineage) > limit {
		err = fault.Conflict.Errorf("a subtask of %s would be %d levels below its objective, and agora.max_depth is %d; do the work there", id, len(parent.lineage), limit)
	}
	return parent, err
}

// delegated returns the grants of a new task. It has no more than its parent, nor than an entity that
// delegates it, so that no agent can get done through another what it may not do itself.
func delegated(caller grant.Holder, parent Task, asked []string) ([]grant.Grant, error) {
	most := parent.Grants
	if caller.Role == grant.Entity && (parent.ID != "" || asked != nil || caller.Ceilings != nil) {
		if most = append([]grant.Grant{}, caller.Effective()...); parent.Grants != nil {
			most = grant.Common(most, parent.Grants)
		}
	}
	if asked == nil {
		return most, nil
	}
	grants := []grant.Grant{}
	for _, text := range asked {
		parsed, err := grant.Parse(text)
		if err != nil {
			return nil, fault.Invalid.Errorf("grants: %w", err)
		}
		for _, g := range parsed {
			if most != nil && !g.Covered(most) {
				return nil, fault.Denied.Errorf("cannot pass on the grant %q, which %s or the parent task lacks", g, caller.Name)
			}
		}
		grants = append(grants, parsed...)
	}
	return grants, nil
}

func (a *Agora) insertTask(ctx context.Context, t Task, backoff time.Duration) []store.Statement {
	now, itself := a.now(), store.SQL(`id = ?`, t.ID)
	var grants *store.JSONValue
	if t.Grants != nil {
		grants = new(store.JSON(t.Grants))
	}
	if t.lineage == nil {
		t.lineage = []string{t.ID}
	}
	statements := []store.Statement{store.SQL(`INSERT INTO tasks (id, queue, priority, creator, run, parent, trace, hops, review, notify, created_at, ready_at, deadline,
		max_attempts, backoff, bytes, lineage, grants, title, attachments, body, about, workflow) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		t.ID, t.Queue, t.Priority, t.Creator, orNull(journal.OriginOf(ctx).Run), orNull(t.Parent), t.Trace, t.hops, t.Review, t.Notify, now, t.Deadline,
		cmp.Or(t.MaxAttempts, defaultTaskAttempts), backoff, len(t.Title)+len(t.Body), store.JSON(t.lineage), grants, t.Title, listed(t.Attachments), t.Body, orNull(t.About), orNull(t.Workflow))}
	if len(t.Needs) > 0 {
		statements = append(statements, store.SQL(`INSERT INTO task_needs SELECT ?, value FROM json_each(?)`, t.ID, store.JSON(t.Needs)), needsCanBeMet(t.ID),
			store.SQL(`UPDATE tasks SET state = 'blocked' WHERE `+hasToWait+` AND`).Join(itself))
	}
	statements = slices.Concat(statements, a.fitsIn(t), fund(t), a.escrowHolds(t), []store.Statement{history(ctx, store.SQL(`?`, event.TaskCreated), `NULL`, itself)})
	if t.Parent != "" {
		statements = append(statements, move{verb: divide, where: store.SQL(`id = ?`, t.Parent), reason: store.SQL(`NULL`)}.statements(ctx, ident.New(), now, false)...)
	}
	return statements
}

// needsCanBeMet guards that no task which one needs has ended undone, or waits for that very task.
func needsCanBeMet(id string) store.Statement {
	return store.Guard("needs", `NOT EXISTS (SELECT 1 FROM task_needs n JOIN tasks o ON o.id = n.needs WHERE n.task = ? AND o.state IN ('failed', 'cancelled'))
		AND NOT EXISTS (WITH RECURSIVE waiting (id) AS (SELECT ?
			UNION SELECT o.id FROM waiting w JOIN task_needs n ON n.needs = w.id JOIN tasks o ON o.id = n.task WHERE o.closed_at IS NULL
			UNION SELECT parent FROM waiting w JOIN tasks c ON c.id = w.id WHERE parent IS NOT NULL)
			SELECT 1 FROM waiting w JOIN task_needs n ON n.needs = w.id WHERE n.task = ?)`, id, id, id)
}

// fitsIn guards that a task which has become unfinished has a place in its queue, and under its parent.
func (a *Agora) fitsIn(t Task) []store.Statement {
	limits := a.host.Limits()
	guards := []store.Statement{store.Guard("queued", `(SELECT sum(tasks * (name = ?)) <= ? AND count(DISTINCT name) <= ? AND sum(bytes) <= ? FROM queues)`,
		t.Queue, limits.MaxQueued, maxQueues, maxQueuedBytes)}
	if t.Parent != "" {
		guards = append(guards, store.Guard("parent", `EXISTS (SELECT 1 FROM tasks WHERE id = ? AND state IN ('blocked', 'open', 'claimed'))`, t.Parent),
			store.Guard("children", `(SELECT count(*) FROM tasks WHERE parent = ?) <= ?`, t.Parent, limits.MaxChildren))
	}
	return guards
}

func (a *Agora) taskRefusals(t Task) refusals {
	limits := a.host.Limits()
	short := fmt.Sprintf(`the parent task has less of its budget left than this one is to get; "rigctl tasks show %s" says how much`, t.Parent)
	if t.Workflow != "" {
		short = fmt.Sprintf(`the budget of %s cannot be set aside, since %s or the parent task has less left; "rigctl budgets %[2]s" says how much`, t.Workflow, t.Queue)
	}
	return refusals{
		"queued": fault.Busy.Errorf("the queue %s has no room: one holds %d unfinished tasks (agora.max_queued), and at most %d queues hold 1GiB together; "+
			"retry when some are finished", t.Queue, limits.MaxQueued, maxQueues),
		"parent":   fault.Conflict.Errorf("the parent task %s is finished or in review, and so can have no unfinished subtask", t.Parent),
		"children": fault.Conflict.Errorf("task %s has %d subtasks, which is agora.max_children; give each more to do", t.Parent, limits.MaxChildren),
		"needs":    fault.Conflict.Errorf("a task that it needs has failed, was cancelled, or waits for this one, so it could never start"),
		"budget":   fault.OverBudget.Errorf("%s", short),
		"room":     noRoomForAnswer(t.Creator),
		"attached": errDetached(),
	}
}
