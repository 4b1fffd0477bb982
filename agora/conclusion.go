package agora

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// Result is what became of an assignment.
type Result int

// The results.
const (
	Finished    Result = iota
	Botched            // which uses up an attempt
	Interrupted        // through no fault of the work, which is given another attempt for this one
	Untouched          // no process saw it
	Parked             // it waits for something, and then has another attempt for this one
	GivenUp            // no further attempt is worth making
)

// noOutput is the reply of a run that printed nothing, so that whoever waits for one is not left waiting.
const noOutput = "(no output)"

// Conclusion ends an assignment.
type Conclusion struct {
	Run, Claim string
	Began      time.Time
	Result     Result
	Reason     string // unless it was finished
	Answer     string // if it was: the reply, or the task's result
	Wait       Wait   // if it is parked
	Reply      Letter // To, Thread and ReplyTo; without To, nobody waits for the answer
}

// Assigned returns what a run still holds of its assignment. claim is its token, if it was a task.
func (a *Agora) Assigned(ctx context.Context, entity, run, claim string) (s Assignment, err error) {
	if s.Entity = entity; claim == "" {
		s.Mail, err = store.Select(ctx, a.store, store.Current,
			store.SQL(`SELECT `+messageColumns+` FROM messages WHERE delivery = ? AND +state = 'open' ORDER BY priority DESC, seq`, run), (*Message).columns)
		return s, err
	}
	t, found, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+taskColumns+` FROM tasks WHERE claim = ?`, claim), (*Task).columns)
	if found {
		s.Task = &t
	}
	return s, err
}

// Conclude returns the statements that end an assignment, and a function to call once they may have been committed.
// They have no guard against being applied twice; that is the caller's to add.
func (a *Agora) Conclude(ctx context.Context, s Assignment, c Conclusion) (_ []store.Statement, announce func(), err error) {
	if s.Task != nil {
		stamp := ident.New()
		return slices.Concat(a.concludeTask(ctx, s.Task, c, stamp), a.heeded(ctx, s)), func() { a.announceMove(ctx, stamp) }, nil
	}
	held := store.SQL(`delivery = ? AND +state = 'open'`, c.Run)
	statements := []store.Statement{aboutEach(ctx, event.MessageReleased, held)}
	set := store.SQL(`visible_at = 0`)
	switch c.Result {
	case Finished:
		statements, err = a.replyTo(ctx, s, c)
		statements, set = append(statements, aboutEach(ctx, event.MessageAcknowledged, held)), store.SQL(`state = 'handled', closed_at = ?`, a.now())
	case Parked: // it was delivered in time, and is to be finished
		set = store.SQL(`state = 'delayed', expires_at = NULL, max_attempts = max_attempts + 1,`).Join(c.Wait.set("visible_at", a.now()))
	case GivenUp: // whoever waits is told why
		c.Answer = s.Entity + " gave up: " + c.Reason
		statements, err = a.replyTo(ctx, s, c)
		statements, set = append(statements, aboutEach(ctx, event.MessageDead, held)), set.Append(`, state = 'dead'`)
	case Interrupted:
		set = set.Append(`, max_attempts = max_attempts + 1`)
	case Untouched:
		set = set.Append(`, attempt = attempt - 1`)
	case Botched:
		if len(s.Mail) > 1 { // it is not known which was at fault, so none is set aside before it has been tried alone
			set = set.Append(`, max_attempts = max(max_attempts, attempt + 1)`)
		}
	}
	statements = append(statements, store.SQL(`UPDATE messages SET holder = NULL,`).Join(set).Append(`WHERE`).Join(held))
	return append(statements, a.heeded(ctx, s)...), func() { a.announce(Hint{Inboxes: []string{s.Entity, cmp.Or(c.Reply.To, s.Entity)}}) }, err
}

func (a *Agora) concludeTask(ctx context.Context, t *Task, c Conclusion, stamp string) []store.Statement {
	now, held, reason := a.now(), store.SQL(`claim = ?`, c.Claim), store.SQL(`?`, orNull(c.Reason))
	switch c.Result {
	case Finished:
		result, _ := json.Marshal(c.Answer) // text always marshals
		divided := store.SQL(hasSubtasks+` OR EXISTS (SELECT 1 FROM tasks c WHERE c.parent = tasks.id AND c.created_at >= ?)`, c.Began)
		if t.Workflow != "" && json.Valid([]byte(c.Answer)) {
			result = []byte(c.Answer)
		}
		// A run that added subtasks has not seen their results, even if they were quicker than it.
		return slices.Concat(
			move{verb: release, where: held.Append(`AND (`).Join(divided).Append(`)`), reason: store.SQL(`'it waits for its subtasks'`)}.statements(ctx, stamp, now, false),
			move{verb: complete, where: held, reason: reason, set: Progress{Result: string(result)}.saved(true).Append(`, results = NULL`)}.statements(ctx, stamp, now, false))
	case Botched:
		return move{verb: fail, where: held, reason: reason, set: backOff(now)}.statements(ctx, stamp, now, false)
	case GivenUp:
		return move{verb: giveUp, where: held, reason: reason}.statements(ctx, stamp, now, false)
	case Parked:
		return move{verb: release, where: held, reason: reason, set: c.Wait.set("ready_at", now)}.statements(ctx, stamp, now, false)
	default:
		return move{verb: release, where: held, reason: reason}.statements(ctx, stamp, now, false)
	}
}

// replyTo returns the statements that send a run's answer. A full inbox takes it, since there was room when it was asked for.
func (a *Agora) replyTo(ctx context.Context, s Assignment, c Conclusion) ([]store.Statement, error) {
	if slices.ContainsFunc(s.Mail, Message.IsChallenge) {
		return []store.Statement{a.answer(s.Entity, c.Answer)}, nil
	} else if c.Reply.To == "" || len(s.Mail) == 0 {
		return nil, nil
	}
	m := Message{Letter: c.Reply, ID: ident.New(), From: s.Entity, About: "run/" + c.Run, Trace: s.Trace()}
	for _, handled := range s.Mail {
		m.Hops = max(m.Hops, handled.Hops+1)
	}
	if m.Kind, m.Body = "response", c.Answer; m.Body == "" {
		wrote, err := store.Value[bool](ctx, a.store, store.Current,
			store.SQL(`SELECT EXISTS (SELECT 1 FROM messages WHERE seq > ? AND run = ? AND +recipient = ?)`, s.Mail[0].seq, c.Run, m.To))
		if m.Body = noOutput; wrote || err != nil || s.Mail[0].From != m.To {
			return nil, err
		}
	}
	if _, err := a.host.Spec(m.To); err == nil { // a person ends a loop
		if err := a.checkHops(ctx, grant.Holder{Name: s.Entity}, link{m.Trace, m.Hops}); fault.KindOf(err) == fault.Conflict {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	limits, err := a.host.Inbox(m.To)
	if err != nil {
		limits = configs.DefaultEntity().Inbox // it may be declared again
	}
	if !s.IsEval() {
		return a.deliver(ctx, m, limits), nil
	}
	verdict, err := a.judged(ctx, s.Mail[0], c.Answer)
	return append(verdict, a.deliver(ctx, m, limits)...), err
}

// heeded acknowledges the notices of approvals that the run has redeemed already, since each would start another for nothing.
func (a *Agora) heeded(ctx context.Context, s Assignment) []store.Statement {
	stale := store.SQL(`recipient = ? AND state = 'open' AND holder IS NULL AND about GLOB 'approval/*'
		AND (SELECT state FROM approvals WHERE id = substr(about, 10)) = 'redeemed'`, s.Entity)
	return []store.Statement{aboutEach(ctx, event.MessageAcknowledged, stale), store.SQL(`UPDATE messages SET state = 'handled', closed_at = ? WHERE`, a.now()).Join(stale)}
}
