package agora

import (
	"context"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// TaskState is how far a task has come.
type TaskState string

// The states. The last three are finished.
const (
	Blocked   TaskState = "blocked" // by a task that it needs, by its subtasks, or by what it is parked for
	Open      TaskState = "open"
	Claimed   TaskState = "claimed"
	InReview  TaskState = "review"
	Done      TaskState = "done"
	Failed    TaskState = "failed"
	Cancelled TaskState = "cancelled"
)

// verb is a way in which a task changes state. A claim takes it from open to claimed; see [Agora.Claim].
type verb int

const (
	complete verb = iota
	fail
	giveUp // fail, for good
	release
	lapse
	accept
	reject
	cancel
	overdue
	retry
	divide // it got a subtask
	unpark
)

// rule is the state machine: the states from which a verb moves a task, and SQL for the state that it leads to.
// A task that would be open is blocked while it has to wait, and one that is not done takes along those that wait for it.
func (v verb) rule() (from []TaskState, to string, failure bool) {
	const again = `iif(failures + 1 < max_attempts, 'open', 'failed')`
	switch v {
	case complete:
		return []TaskState{Claimed}, `iif(review, 'review', 'done')`, false
	case fail, lapse:
		return []TaskState{Claimed}, again, true
	case giveUp:
		return []TaskState{Claimed}, `'failed'`, true
	case release:
		return []TaskState{Claimed}, `'open'`, false
	case accept:
		return []TaskState{InReview}, `'done'`, false
	case reject:
		return []TaskState{InReview}, again, true
	case cancel:
		return []TaskState{Blocked, Open, Claimed, InReview}, `'cancelled'`, false
	case overdue:
		return []TaskState{Blocked, Open, Claimed}, `'failed'`, false
	case retry:
		return []TaskState{Failed, Cancelled}, `'open'`, false
	case divide:
		return []TaskState{Open}, `'blocked'`, false
	case unpark:
		return []TaskState{Blocked}, `'open'`, false
	}
	return nil, `state`, false
}

func (v verb) past() string {
	return map[verb]string{accept: "accepted", reject: "rejected", cancel: "cancelled", retry: "retried"}[v]
}

const (
	underDeadline = `deadline IS NOT NULL AND closed_at IS NULL AND state != 'review'`
	// hasSubtasks and hasToWait are about a row of tasks. A task that is no longer kept was done.
	hasSubtasks = `EXISTS (SELECT 1 FROM tasks c WHERE c.parent = tasks.id AND c.closed_at IS NULL)`
	hasToWait   = `(awaits IS NOT NULL OR ` + hasSubtasks + ` OR EXISTS (SELECT 1 FROM task_needs n JOIN tasks o ON o.id = n.needs WHERE n.task = tasks.id AND o.state != 'done'))`
	moving      = `id IN (SELECT id FROM task_moves)`
)

// move applies a verb to the tasks that match, as far as their state allows it.
type move struct {
	verb          verb
	where, reason store.Statement
	set           store.Statement   // more columns of those tasks
	then          []store.Statement // the rest of the batch
}

// statements returns the move with all that follows from it. The tasks that change are
// gathered in task_moves, so that the whole cascade is one transaction. If must is set, it
// trips the guard "moved" when no task matches. The changed tasks can be found by the stamp.
func (m move) statements(ctx context.Context, stamp string, now time.Time, must bool) []store.Statement {
	from, to, failure := m.verb.rule()
	statements := []store.Statement{
		store.SQL(`INSERT INTO task_moves SELECT id, ` + to + `,`).Join(m.reason).Append(`FROM tasks WHERE`).Join(m.where).Append(`AND`).Join(store.Among("+state", from)),
	}
	if must {
		statements = append(statements, store.Changed("moved"))
	}
	set := store.SQL(`UPDATE tasks SET failures = failures + ?`, failure)
	if !m.set.IsZero() {
		set = set.Append(`,`).Join(m.set)
	}
	apply := store.SQL(`UPDATE tasks SET (state, reason, closed_at) = (
		SELECT state, reason, iif(state IN ('done', 'failed', 'cancelled'), ?, NULL) FROM task_moves m WHERE m.id = tasks.id),
		move = ?, moved_at = ?, claim = NULL, holder = NULL, expires_at = NULL WHERE `+moving, now, stamp, now)
	return slices.Concat(statements, []store.Statement{
		set.Append(`WHERE ` + moving),
		store.SQL(`INSERT OR IGNORE INTO task_moves WITH RECURSIVE doomed (id, reason) AS (
			SELECT id, NULL FROM task_moves WHERE state IN ('failed', 'cancelled')
			UNION SELECT c.id, 'its parent ' || d.id || ' was not done' FROM doomed d JOIN tasks c ON c.parent = d.id WHERE c.closed_at IS NULL
			UNION SELECT o.id, 'it needs ' || d.id || ', which was not done' FROM doomed d JOIN task_needs n ON n.needs = d.id JOIN tasks o ON o.id = n.task
				WHERE o.closed_at IS NULL)
			SELECT id, 'cancelled', reason FROM doomed`),
		apply,
		store.SQL(`INSERT OR REPLACE INTO task_moves SELECT id, iif(state = 'open', 'blocked', 'open'), (SELECT reason FROM task_moves m WHERE m.id = tasks.id) FROM tasks
			WHERE id IN (SELECT id FROM task_moves UNION SELECT task FROM task_needs WHERE needs IN (SELECT id FROM task_moves) UNION SELECT parent FROM tasks WHERE ` + moving + `)
			AND +state = iif(` + hasToWait + `, 'open', 'blocked')`),
		apply,
		history(ctx, store.SQL(`'task.' || state`), `reason`, store.SQL(moving)),
	}, notices(ctx, stamp, now), []store.Statement{store.SQL(`DELETE FROM task_moves`)}, m.then)
}

// history writes an event for each of some tasks. what and reason are SQL.
func history(ctx context.Context, what store.Statement, reason string, where store.Statement) store.Statement {
	return journal.New(ctx, "", "", nil).EachOf(store.SQL(`SELECT`).Join(what).Append(`AS type, coalesce(claimant, creator) AS entity, trace, id AS task,
		json_patch(json_object('id', id, 'queue', queue, 'attempt', attempt), json_object('reason', ` + reason + `)) AS data FROM tasks WHERE`).Join(where))
}

// notices mails the creators that asked for it, when their tasks finish or come up for review.
func notices(ctx context.Context, stamp string, now time.Time) []store.Statement {
	return []store.Statement{
		store.SQL(`INSERT INTO messages (id, recipient, sender, kind, thread, priority, about, run, trace, hops, sent_at, bytes, max_attempts, body)
			SELECT ? || printf('%04d', row_number() OVER ()), creator, ?, 'response', id, 0, 'task/' || id, '', trace, hops + 1, ?, octet_length(text), ?, text
			FROM (SELECT id, creator, trace, hops, 'Task ' || id || iif(state = 'review', ' is ready for review.', iif(state = 'failed', ' has failed.', ' is ' || state || '.')) AS text
				FROM tasks WHERE `+moving+` AND notify AND state NOT IN ('open', 'blocked'))`,
			stamp, journal.Daemon, now, configs.DefaultEntity().Inbox.MaxAttempts),
		aboutEach(ctx, event.MessageSent, store.SQL(`id > ? AND id < ?`, stamp, stamp+"A")),
	}
}

// makeMove commits a caller's move, once.
func (a *Agora) makeMove(ctx context.Context, m move) error {
	stamp, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
		stamp := ident.New()
		return stamp, m.statements(ctx, stamp, a.now(), true), nil
	})
	if err == nil {
		a.announceMove(ctx, stamp)
	}
	return err
}

// sweep commits a move of whatever tasks are due for it.
func (a *Agora) sweep(ctx context.Context, now time.Time, m move) error {
	stamp := ident.New()
	defer a.announceMove(ctx, stamp)
	return a.store.Commit(ctx, m.statements(ctx, stamp, now, false)...)
}

// announceMove wakes those whom a move concerns.
func (a *Agora) announceMove(ctx context.Context, stamp string) {
	moved, _ := store.Select(context.WithoutCancel(ctx), a.store, store.Current, // without it they only wake later
		store.SQL(`SELECT id, queue, state, notify, creator FROM tasks WHERE move = ?`, stamp),
		func(t *Task) []any { return []any{&t.ID, &t.Queue, &t.State, &t.Notify, &t.Creator} })
	var news Hint
	for _, t := range moved {
		switch {
		case t.State == Open:
			news.Queues = append(news.Queues, t.Queue)
		case t.Notify:
			news.Inboxes = append(news.Inboxes, t.Creator)
			fallthrough
		default:
			news.Subjects = append(news.Subjects, t.ID)
		}
	}
	a.announce(news)
}

// lapseClaims takes back the tasks whose claims have run out. They can be claimed again at once.
func (a *Agora) lapseClaims(ctx context.Context, now time.Time) error {
	return a.sweep(ctx, now, move{
		verb: lapse, where: first("tasks", `expires_at IS NOT NULL`, "expires_at", now), reason: store.SQL(whyLapsed("expires_at", "its claim ran out")),
	})
}

func (a *Agora) failOverdue(ctx context.Context, now time.Time) error {
	return a.sweep(ctx, now, move{verb: overdue, where: first("tasks", underDeadline, "deadline", now), reason: store.SQL(`'its deadline passed'`)})
}
