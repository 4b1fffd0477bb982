package agora

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/store"
)

const (
	maxAssigned      = 50 // messages in one assignment
	maxAssignedBytes = 256 << 10
	maxEarlier       = 10
	// untilSettled is the term of an assignment. It has no timeout, since its run may have finished while rigd was down.
	untilSettled = 10 * 366 * day
	// ownTask is SQL for a task that is not another entity's workflow, nor half done by one, whose effects it would repeat.
	ownTask = `(workflow IS NULL OR queue = ?) AND NOT EXISTS (SELECT 1 FROM checkpoints WHERE work = tasks.id AND number = 0 AND entity != ?)`
)

// ErrTaken is the error of an assignment that another run was given first.
var ErrTaken = errors.New("the work was taken")

// Assignment is the work of one on-demand run: a task, or mail from one sender on one thread.
type Assignment struct {
	Entity string
	Mail   []Message // in order
	Task   *Task

	Subtasks []Task    // that an earlier attempt at the task added
	Former   string    // the run that was given this mail before, if one was
	Earlier  []Message // what went before it between the two, oldest first
	Question Message   // the entity's own that it answers, if it does
	Asker    string    // the run that sent that
}

// Trace returns that of the work's last message, or of its task.
func (s Assignment) Trace() string {
	if s.Task != nil {
		return s.Task.Trace
	} else if len(s.Mail) == 0 {
		return ""
	}
	return s.Mail[len(s.Mail)-1].Trace
}

// IsEval reports whether the work is an evaluation.
func (s Assignment) IsEval() bool { return len(s.Mail) > 0 && s.Mail[0].IsEval() }

// Attempts returns how many runs have had the work before.
func (s Assignment) Attempts() int {
	if s.Task != nil {
		return s.Task.Attempt
	} else if len(s.Mail) == 0 {
		return 0
	}
	return s.Mail[0].Attempt
}

// Claim returns the token under which the task is held once it has been assigned, or "".
func (s Assignment) Claim() string {
	if s.Task == nil {
		return ""
	}
	return s.Task.ID + "-" + strconv.Itoa(s.Task.Attempt+1)
}

// Due is when each of some inboxes and queues next has work to take. One that has none is left out.
type Due struct{ Inboxes, Queues map[string]time.Time }

// Of returns when an entity next has work, or the zero time.
func (d Due) Of(spec *configs.Entity) time.Time {
	due := d.Inboxes[spec.Name]
	for _, queue := range spec.Work.Queues {
		if at := d.Queues[queue]; !at.IsZero() && (due.IsZero() || at.Before(due)) {
			due = at
		}
	}
	return due
}

// Due looks at the inboxes and queues of some entities, in one read.
func (a *Agora) Due(ctx context.Context, specs []*configs.Entity) (Due, error) {
	var inboxes, queues []string
	for _, spec := range specs {
		inboxes, queues = append(inboxes, spec.Name), append(queues, spec.Work.Queues...)
	}
	type row struct {
		isQueue bool
		name    string
		at      time.Time
	}
	now := a.now()
	mail := store.SQL(`FROM messages WHERE recipient = name AND state = 'open' AND attempt < max_attempts AND coalesce(expires_at > ?, 1)`, now)
	tasks := store.SQL(`FROM tasks t WHERE queue = name AND t.state = 'open' AND coalesce(deadline > ?, 1)`, now)
	rows, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT 0, name, coalesce((SELECT ?`, now).Join(mail).Append(`AND visible_at <= ? LIMIT 1),
		(SELECT min(visible_at)`, now).Join(mail).Append(`)) FROM inboxes WHERE open > 0 AND`).Join(store.Among("name", inboxes)).
		Append(`UNION ALL SELECT 1, name, coalesce((SELECT ?`, now).Join(tasks).Append(`AND ready_at <= ? LIMIT 1),
		(SELECT min(ready_at)`, now).Join(tasks).Append(`)) FROM queues WHERE state = 'open' AND`).Join(store.Among("name", queues)),
		func(r *row) []any { return []any{&r.isQueue, &r.name, &r.at} })
	due := Due{map[string]time.Time{}, map[string]time.Time{}}
	for _, r := range rows {
		if r.isQueue {
			due.Queues[r.name] = r.at
		} else {
			due.Inboxes[r.name] = r.at
		}
	}
	return due, err
}

// PassOver is work that is not to be given out now.
type PassOver struct {
	Threads  []Message // each stands for its sender's mail on its thread
	Attempts int       // unless it is zero: what has had this many or more, with the rest of its thread
}

// Next returns the work that an entity would be given now, and takes nothing: what has the highest priority,
// and of that the oldest. Without work, it has neither mail nor a task.
func (a *Agora) Next(ctx context.Context, spec *configs.Entity, passOver PassOver) (Assignment, error) {
	s, now := Assignment{Entity: spec.Name}, a.now()
	waiting := Pickup{Inbox: spec.Name}.deliverable(now).Append(`AND visible_at <= ?`, now)
	if passOver.Attempts > 0 {
		waiting = waiting.Append(`AND (sender, thread) NOT IN (SELECT sender, thread`).Join(waiting).Append(`AND attempt >= ?)`, passOver.Attempts)
	}
	for _, m := range passOver.Threads {
		waiting = waiting.Append(`AND NOT (sender = ? AND thread = ?)`, m.From, m.Thread)
	}
	mail, err := a.nextMail(ctx, waiting, &s)
	if err != nil {
		return s, err
	}
	for _, queue := range spec.Work.Queues {
		t, found, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+taskColumns).Join(Bid{Queue: queue}.candidates(now)).
			Append(`AND state = 'open' AND ready_at <= ? AND coalesce(attempt < nullif(?, 0), 1) AND `+ownTask+` ORDER BY priority DESC, seq LIMIT 1`,
				now, passOver.Attempts, spec.Name, spec.Name), (*Task).columns)
		if err != nil {
			return s, err
		} else if found && (s.Task == nil || before(t.Priority, t.CreatedAt, s.Task.Priority, s.Task.CreatedAt)) {
			s.Task = &t
		}
	}
	if len(mail) == 0 || s.Task != nil && before(s.Task.Priority, s.Task.CreatedAt, mail[0].Priority, mail[0].SentAt) {
		if s.Former = ""; s.Task != nil && s.Task.Attempt > 0 {
			s.Subtasks, err = store.Select(ctx, a.store, store.Current,
				store.SQL(`SELECT `+taskColumns+` FROM tasks WHERE parent = ? ORDER BY seq DESC LIMIT ?`, s.Task.ID, maxAssigned), (*Task).columns)
			slices.Reverse(s.Subtasks)
		}
		return s, err
	}
	s.Task, s.Mail = nil, mail
	return s, a.lookBack(ctx, &s)
}

func before(priority int, at time.Time, otherPriority int, otherAt time.Time) bool {
	return cmp.Or(otherPriority-priority, at.Compare(otherAt)) < 0
}

// nextMail returns the first message that waits, and as many as follow it on its thread and can share its reply.
func (a *Agora) nextMail(ctx context.Context, waiting store.Statement, s *Assignment) ([]Message, error) {
	type head struct {
		seq, bytes int64
		likeness   string
		former     string
	}
	const order = `ORDER BY priority DESC, seq LIMIT`
	heads, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT seq, bytes, about || ' ' || reply_to || ' ' || (kind = 'response'), delivery`).Join(waiting).
		Append(`AND (sender, thread) = (SELECT sender, thread`).Join(waiting).Append(order+` 1) `+order+` ?`, maxAssigned),
		func(h *head) []any { return []any{&h.seq, &h.bytes, &h.likeness, &h.former} })
	if len(heads) == 0 {
		return nil, err
	}
	var seqs []int64
	var bytes int64
	for i, h := range heads {
		if bytes += h.bytes; i > 0 && (bytes > maxAssignedBytes || h.likeness != heads[0].likeness || h.former != heads[0].former) {
			break
		}
		seqs = append(seqs, h.seq)
	}
	s.Former = heads[0].former
	return store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT `+messageColumns+` FROM messages WHERE`).Join(store.Among("seq", seqs)).Append(order+` -1`), (*Message).columns)
}

// lookBack finds what the mail follows: the message that it names, and the end of its thread between the same two.
func (a *Agora) lookBack(ctx context.Context, s *Assignment) error {
	first := s.Mail[0]
	if first.Thread == "" && first.ReplyTo == "" {
		return nil
	}
	type past struct {
		Message
		run string
	}
	between := store.SQL(`(+sender = ? AND +recipient = ? OR +sender = ? AND +recipient = ? AND +state = 'handled')`, s.Entity, first.From, first.From, s.Entity)
	earlier, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT run, `+messageColumns+` FROM messages WHERE seq IN (
		SELECT seq FROM messages WHERE id = ? UNION SELECT * FROM (SELECT seq FROM messages WHERE thread = ? AND thread != '' AND`, first.ReplyTo, first.Thread).
		Join(between).Append(`ORDER BY seq DESC LIMIT ?)) AND`, maxEarlier).Join(between).Append(`ORDER BY seq`),
		func(p *past) []any { return append([]any{&p.run}, p.columns()...) })
	_, notEntity := a.host.Spec(first.From)
	for i, p := range earlier {
		lastBefore := p.seq < first.seq && (i == len(earlier)-1 || earlier[i+1].seq > first.seq)
		answered := p.ID == first.ReplyTo || first.ReplyTo == "" && lastBefore
		// An entity's answer to an answer continues nothing, or two agents would thank each other up to the hop limit.
		if s.Earlier = append(s.Earlier, p.Message); answered && p.From == s.Entity && (notEntity != nil || p.Kind != "response") {
			s.Question, s.Asker = p.Message, p.run
		}
		// What was sent after a question may answer it, and so does not share a reply with what was sent before.
		if n := slices.IndexFunc(s.Mail, func(m Message) bool { return m.seq > p.seq }); n > 0 && p.From == s.Entity && p.Kind != "response" {
			s.Mail = s.Mail[:n]
		}
	}
	return err
}

// Assign gives the work to a run, in one batch with more statements. It stays with the run until [Agora.Conclude],
// or until the run's lease, if it has one, passes on.
func (a *Agora) Assign(ctx context.Context, s Assignment, run, lease string, more ...store.Statement) error {
	now := a.now()
	var taken []work
	var statements []store.Statement
	if t := s.Task; t != nil {
		taken = []work{{id: t.ID, trace: t.Trace, hops: t.hops, grants: t.Grants}}
		statements = []store.Statement{
			store.SQL(`UPDATE tasks SET state = 'claimed', attempt = attempt + 1, claim = ?, claimant = ?, holder = ?, lease = ?, term = ?, expires_at = ?
				WHERE id = ? AND state = 'open' AND attempt = ?`, s.Claim(), s.Entity, run, orNull(lease), untilSettled, now.Add(untilSettled), t.ID, t.Attempt),
			store.Changed("taken"), step(ctx, event.TaskClaimed, s.Claim()),
		}
	} else {
		var ids []string
		for _, m := range s.Mail {
			ids, taken = append(ids, m.ID), append(taken, work{id: m.ID, trace: m.Trace, hops: m.Hops, until: now.Add(untilSettled)})
		}
		statements = []store.Statement{
			store.SQL(`UPDATE messages SET attempt = attempt + 1, visible_at = ?, delivery = ?, holder = ?, lease = ?
				WHERE +state = 'open' AND attempt < max_attempts AND visible_at <= ? AND coalesce(delivery, '') = ? AND`,
				now.Add(untilSettled), run, run, orNull(lease), now, s.Former).Join(store.Among("id", ids)),
			store.Guard("taken", `changes() = ?`, len(ids)), aboutEach(ctx, event.MessageDelivered, store.SQL(`delivery = ?`, run)),
		}
	}
	err := a.store.Commit(ctx, slices.Concat(statements, more)...)
	if store.Tripped(err, "taken") {
		return ErrTaken
	} else if err == nil {
		a.desks.take(run, now, taken...)
	}
	return err
}
