package work

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/journal"
)

// maxSetbacks is how many runs in a row may fail in one session before the next starts a fresh one.
const maxSetbacks = 2

// thread is a job's place in a conversation, which goes on from job to job.
type thread struct {
	conversation string // the key; one job at a time has it open
	requester    string // who gets the answer; empty if nobody does
	person       string // whose conversation it is, if a person's
	label        string // the thread of the answer
	replyTo      string // the message that it answers
	session      string // the agent CLI's: to resume, or once the job is settled, to resume next
	setbacks     int
}

// forAgent reports whether the answer goes to an agent, even if a person has had a part in the conversation.
func (t thread) forAgent() bool { return t.requester != "" && t.requester != t.person }

// audience returns the person whose memories a run may be shown, or "".
func (t thread) audience() string {
	if t.forAgent() {
		return ""
	}
	return t.person
}

// follow returns the thread of some work, and the last job that was in it, if one is kept.
func (d *Dispatcher) follow(ctx context.Context, a *agora.Assignment) (t thread, last Job, err error) {
	if a.Task != nil {
		t, err = d.threadOfTask(ctx, a.Task)
	} else {
		t, err = d.threadOfMail(ctx, a)
	}
	if err != nil {
		return t, last, err
	}
	last, err = d.lastIn(ctx, a.Entity, t)
	if t.person = cmp.Or(t.person, last.person); last.person != "" && last.person != t.person {
		// A second person has joined a conversation that no person began, and gets one of their own.
		t.conversation += " " + t.person
		last, err = d.lastIn(ctx, a.Entity, t)
	}
	return t, last, err
}

func (d *Dispatcher) lastIn(ctx context.Context, entity string, t thread) (Job, error) {
	return lastJob(ctx, d.Store, `entity = ? AND conversation = ?`, entity, t.conversation)
}

// threadOfTask gives a task to the person who added it, or for whom the job that added it was working.
func (d *Dispatcher) threadOfTask(ctx context.Context, task *agora.Task) (thread, error) {
	t := thread{conversation: "task/" + task.ID, person: d.ifPerson(task.Creator)}
	if task.Run == "" {
		return t, nil
	}
	creator, err := lastJob(ctx, d.Store, `run = ?`, task.Run)
	t.person = creator.person
	return t, err
}

// threadOfMail has mail that answers a job's question, or tells of something that the job asked Rig for, go on with
// that job's conversation. The output then goes to whoever began it, so of the sender's thread only the question is kept.
func (d *Dispatcher) threadOfMail(ctx context.Context, a *agora.Assignment) (thread, error) {
	own, first := d.threadOf(a.Mail), a.Mail[0]
	asker, err := d.asker(ctx, *a)
	t := asker.thread
	switch {
	case asker.Run == "":
		return own, err
	case t.requester == first.From || t.requester == "" && own.requester != "" && cmp.Or(t.person, own.person) == own.person:
		own.conversation, own.requester, own.person = t.conversation, first.From, cmp.Or(own.person, t.person)
		return own, nil
	case a.Asker != "" && first.ReplyTo == "":
		// On a thread where the sender has a conversation already, only a reply by id is meant for another.
		if theirs, err := d.lastIn(ctx, a.Entity, own); theirs.Run != "" || err != nil {
			return own, err
		}
	}
	if t.forAgent() { // what a person says there is still theirs
		t.person = cmp.Or(own.person, t.person)
	}
	a.Earlier = slices.DeleteFunc(a.Earlier, func(m agora.Message) bool { return m.ID != a.Question.ID })
	return thread{conversation: t.conversation, requester: t.requester, person: t.person, label: t.label, replyTo: t.replyTo}, nil
}

// asker returns the job to which the mail is an answer, or the zero Job.
func (d *Dispatcher) asker(ctx context.Context, a agora.Assignment) (Job, error) {
	switch first := a.Mail[0]; {
	case a.Asker != "":
		return lastJob(ctx, d.Store, `run = ? AND +entity = ?`, a.Asker, a.Entity)
	case first.From == journal.Daemon && first.Kind == "response":
		return lastJob(ctx, d.Store, `entity = ? AND instr(traces, ?)`, a.Entity, first.Trace)
	}
	return Job{}, nil
}

// threadOf returns the thread of mail that answers no job.
func (d *Dispatcher) threadOf(mail []agora.Message) thread {
	first, last := mail[0], mail[len(mail)-1]
	t := thread{conversation: "mail/" + first.ID, person: d.ifPerson(first.From), label: first.Thread, replyTo: last.ID}
	if first.Thread != "" {
		t.conversation = "thread/" + first.From + "/" + first.Thread
	}
	asks := t.person != "" || first.From != journal.Daemon && first.From != first.To && first.Kind != "response"
	if asks && !strings.HasPrefix(first.About, "topic/") { // a post asks nobody
		t.requester = first.From
	}
	return t
}

// ifPerson returns a name unless it is an entity's or Rig's.
func (d *Dispatcher) ifPerson(name string) string {
	if _, err := d.Roster.Spec(name); err == nil || name == journal.Daemon {
		return ""
	}
	return name
}

// resumable reports whether an instance of this host could resume the job's session, which an agent CLI keeps on disk, by directory.
func (j Job) resumable(host string, v entities.Vacancy) bool {
	return j.session != "" && j.setbacks < maxSetbacks && j.Host == host && (j.Instance == v.Instance || !v.Spec.Process.DirPerInstance())
}
