package work

import (
	"cmp"
	"context"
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

// follow returns the thread of some work, and the last job that was in it, if one is kept.
//
// Mail that answers a job's question, or tells of something that the job asked Rig for, goes on with
// that job's conversation, and the answer goes to whoever began it.
func (d *Dispatcher) follow(ctx context.Context, a agora.Assignment) (t thread, last Job, err error) {
	if a.Task != nil {
		t = thread{conversation: "task/" + a.Task.ID, person: d.ifPerson(a.Task.Creator)}
	} else {
		var asker Job
		if asker, err = d.asker(ctx, a); err != nil {
			return t, last, err
		}
		t = d.threadOf(a.Mail, asker)
	}
	last, err = lastJob(ctx, d.Store, `entity = ? AND conversation = ?`, a.Entity, t.conversation)
	if t.person = cmp.Or(t.person, last.person); last.person != "" && last.person != t.person {
		// A second person has joined a conversation that nobody began, and gets one of their own.
		t.conversation += " " + t.person
		last, err = lastJob(ctx, d.Store, `entity = ? AND conversation = ?`, a.Entity, t.conversation)
	}
	return t, last, err
}

// asker returns the job to which the mail is an answer, or the zero Job.
func (d *Dispatcher) asker(ctx context.Context, a agora.Assignment) (Job, error) {
	switch first := a.Mail[0]; {
	case a.Answers != "":
		return lastJob(ctx, d.Store, `run = ? AND +entity = ?`, a.Answers, a.Entity)
	case first.From == journal.Daemon && first.Kind == "response":
		return lastJob(ctx, d.Store, `entity = ? AND instr(traces, ?)`, a.Entity, first.Trace)
	}
	return Job{}, nil
}

func (d *Dispatcher) threadOf(mail []agora.Message, asker Job) thread {
	first, last := mail[0], mail[len(mail)-1]
	own := thread{conversation: "mail/" + first.ID, person: d.ifPerson(first.From), label: first.Thread, replyTo: last.ID}
	if first.Thread != "" {
		own.conversation = "thread/" + first.From + "/" + first.Thread
	}
	asks := own.person != "" || first.From != journal.Daemon && first.Kind != "response"
	if asks && !strings.HasPrefix(first.About, "topic/") { // a post asks nobody
		own.requester = first.From
	}
	switch t := asker.thread; {
	case asker.Run == "":
		return own
	case t.requester == first.From || t.requester == "" && own.requester != "" && cmp.Or(t.person, own.person) == own.person:
		own.conversation, own.requester, own.person = t.conversation, first.From, cmp.Or(own.person, t.person)
		return own
	default:
		return thread{conversation: t.conversation, requester: t.requester, person: t.person, label: t.label, replyTo: t.replyTo}
	}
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
