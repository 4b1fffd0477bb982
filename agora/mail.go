package agora

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Letter is a message as its sender gives it.
type Letter struct {
	To          string
	Body        string
	Kind        string // request (the default), response, delegate or escalate
	Thread      string
	Priority    int    // higher is delivered first
	ReplyTo     string // a message to the sender, which gives To and Thread their defaults
	Attachments []Attachment

	Delay     time.Duration
	ExpiresIn time.Duration // from the end of the delay; zero: never
}

// State is how far a message has come.
type State string

// The states.
const (
	Delayed   State = "delayed"
	Queued    State = "queued"
	Delivered State = "delivered" // with a reader, and hidden from the others
	Handled   State = "handled"
	Expired   State = "expired"
	Dead      State = "dead"
)

// Message is a letter that was accepted.
type Message struct {
	Letter
	ID        string
	From      string
	About     string // set by Rig alone, as in "approval/ID"
	Trace     string
	Hops      int
	SentAt    time.Time
	VisibleAt time.Time // the end of its delay, or of its delivery
	ExpiresAt time.Time
	State     State
	Attempt   int    // deliveries so far
	Awaits    string // what it is parked for, if it is
	Receipt   string // set only by [Agora.Receive]

	seq int64
}

// Send puts a letter in its recipient's inbox, and returns its id.
func (a *Agora) Send(ctx context.Context, caller grant.Holder, l Letter) (string, error) {
	var limits configs.Inbox
	id, err := store.OnceQuickly(ctx, a.store, func() (string, []store.Statement, error) {
		answered, err := a.answering(ctx, caller, &l)
		l.Kind = cmp.Or(l.Kind, "request")
		if err := cmp.Or(err, l.check(), caller.Require(grant.Mail, l.To)); err != nil {
			return "", nil, err
		}
		if limits, err = a.host.Inbox(l.To); err != nil {
			return "", nil, err
		}
		next := a.nextLink(ctx, answered)
		var answerable store.Statement
		if spec, err := a.host.Spec(l.To); err == nil { // a person ends a loop
			if err := a.checkHops(ctx, caller, next); err != nil {
				return "", nil, err
			}
			if own, err := a.host.Inbox(caller.Name); err == nil && spec.Mode == configs.OnDemand && l.Kind != "response" {
				answerable = store.GuardThat("answerable", withinLimits(caller.Name, own))
			}
		}
		m := Message{Letter: l, ID: ident.New(), From: caller.Name, Trace: next.trace, Hops: next.hops}
		if m.Attachments, err = a.attachable(ctx, caller, l.Attachments); err != nil {
			return "", nil, err
		}
		return m.ID, slices.Concat(a.deliver(ctx, m, limits), []store.Statement{hasRoom(l.To, limits), answerable, store.Interleavable()},
			attach(m.ID, m.Attachments, grant.Grant{Verb: grant.Inbox, Target: l.To}, grant.Grant{Verb: grant.Inbox, Target: caller.Name})), nil
	})
	if store.Tripped(err, "room") {
		return "", noRoom(l.To, limits)
	}
	a.announce(Hint{Inboxes: []string{l.To}}) // even after an error, since the letter may be there all the same
	return id, refusals{"attached": errDetached(), "answerable": noRoomForAnswer(caller.Name)}.of(err)
}

func (l Letter) check() error {
	switch {
	case l.To == "":
		return fault.Invalid.Errorf("to is empty; name an entity or a person, or give reply_to")
	case !slices.Contains([]string{"request", "response", "delegate", "escalate"}, l.Kind):
		return fault.Invalid.Errorf("%.40q is not a kind; use request, response, delegate or escalate", l.Kind)
	}
	return cmp.Or(checkGiven("body", l.Body, maxBody), ident.CheckText("thread", l.Thread, maxLabel), checkPriority(l.Priority),
		checkSpan("delay", l.Delay, 0, maxAhead), checkSpan("expires_in", l.ExpiresIn, time.Millisecond, maxAhead))
}

// deliver returns the statements that put a message in its inbox, whether or not there is room.
func (a *Agora) deliver(ctx context.Context, m Message, limits configs.Inbox) []store.Statement {
	now, state, visible := a.now(), State("open"), int64(0)
	if m.Delay > 0 {
		state, visible = Delayed, now.Add(m.Delay).UnixMilli()
	}
	if m.ExpiresIn > 0 {
		m.ExpiresAt = now.Add(m.Delay + m.ExpiresIn)
	}
	sent := journal.New(within(ctx, m.Trace), event.MessageSent, m.To, about{IDs: []string{m.ID}})
	return []store.Statement{
		store.SQL(`INSERT INTO messages (id, recipient, sender, kind, thread, priority, reply_to, about, run, trace, hops, sent_at, expires_at,
			bytes, max_attempts, state, visible_at, attachments, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			m.ID, m.To, m.From, m.Kind, m.Thread, m.Priority, m.ReplyTo, m.About, sent.Run, m.Trace, m.Hops, now, m.ExpiresAt,
			len(m.Body), limits.MaxAttempts, state, visible, listed(m.Attachments), m.Body),
		sent.Statement(),
	}
}

// notify returns the statements that send Rig's own answer to something that a name asked for.
// A full inbox takes it too, since there was room when it was asked for.
func (a *Agora) notify(ctx context.Context, to, kind, id string, at link, body string) []store.Statement {
	limits, err := a.host.Inbox(to)
	if err != nil {
		limits = configs.DefaultEntity().Inbox // it may be declared again
	}
	return a.deliver(ctx, Message{
		Letter: Letter{To: to, Kind: "response", Thread: id, Body: body},
		ID:     ident.New(), From: journal.Daemon, About: kind + "/" + id, Trace: at.trace, Hops: at.hops,
	}, limits)
}

// hasRoom guards that an inbox is within its limits.
func hasRoom(name string, limits configs.Inbox) store.Statement {
	return store.GuardThat("room", withinLimits(name, limits))
}

func withinLimits(name string, limits configs.Inbox) store.Statement {
	return store.SQL(`NOT EXISTS (SELECT 1 FROM inboxes WHERE name = ? AND (open + dead > ? OR bytes > ?))`, name, limits.MaxMessages, limits.MaxBytes)
}

func noRoom(name string, limits configs.Inbox) error {
	return fault.Busy.Errorf("cannot send to %s: its inbox has no room (the limits are %d messages and %s, dead letters included); "+
		"retry when it has handled some, or raise inbox.max_messages or inbox.max_bytes", name, limits.MaxMessages, limits.MaxBytes)
}

func noRoomForAnswer(name string) error {
	return fault.Busy.Errorf("the answer would come as mail, and the inbox of %s is over its limits; handle some of its mail first", name)
}

// about is the data of an event about messages.
type about struct {
	IDs []string `json:"ids"`
}

// aboutEach writes an event for each inbox and trace among some messages.
func aboutEach(ctx context.Context, what event.Type, where store.Statement) store.Statement {
	return journal.New(ctx, what, "", nil).EachOf(store.SQL(`SELECT ? AS type, recipient AS entity, trace, '' AS task,
		json_object('ids', json_group_array(id)) AS data FROM messages WHERE`, what).Join(where).Append(`GROUP BY +recipient, trace`))
}
