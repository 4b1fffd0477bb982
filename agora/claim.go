package agora

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// Bid asks for a task: the next of a queue, or a certain one.
type Bid struct {
	Queue, Task string
	Term        time.Duration // how long the claim lasts unless it is renewed
	Wait        time.Duration // for a task, if there is none
}

// Claim is the right to work on a task. Each claim on a task has a higher Attempt than those before it.
type Claim struct {
	Task  Task
	Token string
}

func (b Bid) candidates(now time.Time) store.Statement {
	from := store.SQL(`FROM tasks WHERE queue = ?`, b.Queue)
	if b.Task != "" {
		from = store.SQL(`FROM tasks WHERE id = ?`, b.Task)
	}
	return from.Append(`AND coalesce(deadline > ?, 1)`, now)
}

// Claim takes the open task with the highest priority, and of those the oldest. It returns nil if there is none.
func (a *Agora) Claim(ctx context.Context, caller grant.Holder, b Bid) (*Claim, error) {
	if (b.Queue == "") == (b.Task == "") {
		return nil, fault.Invalid.Errorf("give either a queue, or the id of a task")
	} else if b.Task != "" {
		t, err := a.task(ctx, b.Task)
		if b.Queue = t.Queue; err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(ident.CheckName(b.Queue), caller.Require(grant.TaskClaim, b.Queue), checkTerm(b.Term), checkWait(b.Wait)); err != nil {
		return nil, err
	}
	holder, term := holderOf(ctx, caller), cmp.Or(b.Term, defaultTerm)
	a.desks.take(holder, a.now())
	for deadline := time.Now().Add(b.Wait); ; {
		token, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
			if ready, err := a.awaitTask(ctx, b, deadline); !ready {
				return "", nil, cmp.Or(err, errNothing)
			}
			token, now := ident.New(), a.now()
			return token, []store.Statement{
				store.SQL(`UPDATE tasks SET state = 'claimed', attempt = attempt + 1, claim = ?, claimant = ?, holder = ?, lease = ?, term = ?, expires_at = ?
					WHERE seq = (SELECT seq`, token, caller.Name, holder, orNull(visitOf(ctx).lease), term, now.Add(term)).
					Join(b.candidates(now)).Append(`AND state = 'open' AND ready_at <= ? ORDER BY priority DESC, seq LIMIT 1)`, now),
				store.Changed("taken"),
				step(ctx, event.TaskClaimed, token),
			}, nil
		})
		switch {
		case err == nil:
			return a.claimed(ctx, holder, token)
		case errors.Is(err, errNothing):
			return nil, nil
		case !store.Tripped(err, "taken"): // if it is, another claimant was first
			return nil, err
		}
	}
}

// awaitTask reports whether there is a task to claim before the deadline. It does not leave claims that have run out to the chores.
func (a *Agora) awaitTask(ctx context.Context, b Bid, deadline time.Time) (ready bool, err error) {
	err = a.waitFor(ctx, &a.queues, b.Queue, time.Until(deadline), func() (bool, time.Time, error) {
		type outlook struct {
			due    time.Time
			lapsed bool
		}
		for {
			now := a.now()
			open := b.candidates(now).Append(`AND state = 'open'`)
			o, _, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT coalesce((SELECT ready_at`).Join(open).Append(`AND ready_at <= ? LIMIT 1),
				(SELECT min(ready_at)`, now).Join(open).Append(`)), EXISTS (SELECT 1 FROM tasks WHERE expires_at <= ? AND +queue = ?)`, now, b.Queue),
				func(o *outlook) []any { return []any{&o.due, &o.lapsed} })
			if !o.lapsed {
				ready = !o.due.IsZero() && !o.due.After(now)
				return ready, o.due, err
			} else if err := a.lapseClaims(ctx, now); err != nil {
				return false, now, err
			}
		}
	})
	return ready, err
}

func (a *Agora) claimed(ctx context.Context, holder, token string) (*Claim, error) {
	t, found, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+taskColumns+` FROM tasks WHERE claim = ?`, token), (*Task).columns)
	if !found {
		return nil, cmp.Or(err, fault.Conflict.Errorf("a task was claimed, and that claim is already over; claim again, with a new key"))
	}
	a.desks.finish(holder, a.now(), t.ID) // of an earlier claim, or of this one if it is a retry
	a.desks.take(holder, a.now(), work{id: t.ID, trace: t.Trace, hops: t.hops, grants: t.Grants})
	return &Claim{t, token}, nil
}

// step writes an event of a claim. It has no reason, since the task's is that of an earlier attempt.
func step(ctx context.Context, what event.Type, token string) store.Statement {
	return history(ctx, store.SQL(`?`, what), `NULL`, store.SQL(`claim = ?`, token))
}

// Progress is what a claimant says of its task.
type Progress struct {
	Task, Claim string
	Checkpoint  string        // JSON for the next attempt; empty keeps the last
	Term        time.Duration // [Agora.Renew]; zero: as before
	Result      string        // [Agora.Complete]: JSON
	Attachments []Attachment  // likewise
	Reason      string        // [Agora.Fail]
	Final       bool          // likewise: no further attempt is worth making
}

func (p Progress) check() error {
	if p.Claim == "" {
		return fault.Invalid.Errorf("claim is empty; pass the one that came with the task")
	}
	return cmp.Or(ident.CheckText("claim", p.Claim, maxID), ident.CheckText("checkpoint", p.Checkpoint, maxBody), ident.CheckText("result", p.Result, maxBody),
		checkReason(p.Reason), checkTerm(p.Term))
}

// fence is SQL for the task, as long as the claim is the caller's and has not run out.
func (p Progress) fence(caller grant.Holder, now time.Time) store.Statement {
	return store.SQL(`id = ? AND claim = ? AND claimant = ? AND expires_at > ? AND coalesce(deadline > ?, 1)`, p.Task, p.Claim, caller.Name, now, now)
}

// saved is SQL that sets the checkpoint if it is given. A completion sets the result too, even to none, since the last may have been rejected.
func (p Progress) saved(completes bool) store.Statement {
	return store.SQL(`(checkpoint, result, bytes) = (SELECT c, r, octet_length(title) + octet_length(body) + coalesce(octet_length(c), 0) + coalesce(octet_length(r), 0)
		FROM (SELECT coalesce(?, checkpoint) AS c, iif(?, ?, result) AS r))`, orNull(p.Checkpoint), completes, orNull(p.Result))
}

// Renew makes a claim last for another term from now, and saves a checkpoint if there is one.
func (a *Agora) Renew(ctx context.Context, caller grant.Holder, p Progress) (Task, error) {
	return a.afterProgress(ctx, p, a.change(ctx, func() ([]store.Statement, error) {
		now, term := a.now(), orNull(p.Term)
		statements := []store.Statement{
			store.SQL(`UPDATE tasks SET term = coalesce(?, term), expires_at = ? + coalesce(?, term),`, term, now, term).Join(p.saved(false)).Append(`WHERE`).Join(p.fence(caller, now)),
			store.Changed("moved"),
		}
		if p.Checkpoint != "" {
			statements = append(statements, step(ctx, event.TaskCheckpointed, p.Claim))
		}
		return statements, p.check()
	}))
}

// Complete ends a claim with a result.
func (a *Agora) Complete(ctx context.Context, caller grant.Holder, p Progress) (Task, error) {
	m := move{verb: complete, set: p.saved(true), then: []store.Statement{store.Guard("subtasks", `(SELECT NOT `+hasSubtasks+` FROM tasks WHERE id = ?)`, p.Task)}}
	if len(p.Attachments) > 0 {
		t, err := a.task(ctx, p.Task)
		list, listErr := a.attachable(ctx, caller, p.Attachments)
		if err = cmp.Or(err, listErr); err != nil {
			return Task{}, err
		}
		m.set, m.then = m.set.Append(`, results = ?`, listed(list)), append(m.then, attach(t.ID, list, t.readers()...)...)
	} else {
		m.set = m.set.Append(`, results = NULL`)
	}
	return a.endClaim(ctx, caller, p, m)
}

// Fail ends a claim as a failed attempt. The task opens again after its backoff, unless that was its last.
func (a *Agora) Fail(ctx context.Context, caller grant.Holder, p Progress) (Task, error) {
	m := move{verb: fail, set: p.saved(false).Append(`,`).Join(backOff(a.now()))}
	if p.Reason = cmp.Or(p.Reason, "its claimant gave no reason"); p.Final {
		m.verb = giveUp
	}
	return a.endClaim(ctx, caller, p, m)
}

func backOff(now time.Time) store.Statement {
	return store.SQL(`ready_at = ? + min(backoff << min(failures, 20), ?)`, now, maxBackoff)
}

// Yield gives a task back without using up an attempt. It opens again at once, or when its subtasks are finished.
func (a *Agora) Yield(ctx context.Context, caller grant.Holder, p Progress) (Task, error) {
	p.Reason = cmp.Or(p.Reason, "released by "+caller.Name)
	return a.endClaim(ctx, caller, p, move{verb: release, set: p.saved(false)})
}

func (a *Agora) endClaim(ctx context.Context, caller grant.Holder, p Progress, m move) (Task, error) {
	if err := p.check(); err != nil {
		return Task{}, err
	}
	m.where, m.reason = p.fence(caller, a.now()), store.SQL(`?`, orNull(p.Reason))
	err := a.makeMove(ctx, m)
	if err == nil {
		a.desks.finish(holderOf(ctx, caller), a.now(), p.Task)
	}
	return a.afterProgress(ctx, p, err)
}

// afterProgress returns the task as it is now, or explains why it was not changed.
func (a *Agora) afterProgress(ctx context.Context, p Progress, err error) (Task, error) {
	if err != nil && !store.Tripped(err, "moved") {
		return Task{}, refusals{
			"subtasks": fault.Conflict.Errorf("task %s has unfinished subtasks; cancel them, or release it, and it opens again when they are finished", p.Task),
			"attached": errDetached(),
		}.of(err)
	}
	t, lookErr := a.task(ctx, p.Task)
	if err == nil || lookErr != nil {
		return t, lookErr
	}
	return Task{}, fault.Conflict.Errorf("this claim on task %s is over, or was never yours: the task is %s, at attempt %d; stop working on it", t.ID, t.State, t.Attempt)
}
