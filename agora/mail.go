package agora

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const maxPriority = 1000

// Letter is a message as its sender gives it.
type Letter struct {
	To       string
	Body     string
	Kind     string // request (the default), response, delegate or escalate
	Thread   string
	Priority int // higher is delivered first
}

// State is how far a message has come.
type State string

// The states.
const (
	Queued    State = "queued"
	Delivered State = "delivered" // with a reader, and hidden from the others
	Handled   State = "handled"
	Dead      State = "dead"
)

// Message is a letter that was accepted.
type Message struct {
	Letter
	ID      string
	From    string
	Trace   string
	SentAt  time.Time
	State   State
	Attempt int    // deliveries so far
	Receipt string // set only by [Agora.Receive]

	visibleAt time.Time
}

const messageColumns = `id, recipient, sender, body, kind, thread, priority, trace, sent_at, state, attempt, visible_at`

func (m *Message) columns() []any {
	return []any{&m.ID, &m.To, &m.From, &m.Body, &m.Kind, &m.Thread, &m.Priority, &m.Trace, &m.SentAt, &m.State, &m.Attempt, &m.visibleAt}
}

// asOf resolves the stored state "open" into queued or delivered.
func (m Message) asOf(now time.Time) Message {
	if m.State == "open" && m.visibleAt.After(now) {
		m.State = Delivered
	} else if m.State == "open" {
		m.State = Queued
	}
	return m
}

// Send puts a letter in its recipient's inbox, and returns its id.
func (a *Agora) Send(ctx context.Context, caller grant.Holder, l Letter) (string, error) {
	l.Kind = cmp.Or(l.Kind, "request")
	if err := cmp.Or(l.check(), caller.Require(grant.Mail, l.To)); err != nil {
		return "", err
	}
	limits, err := a.directory.Inbox(l.To)
	if err != nil {
		return "", err
	}
	id, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
		id := ident.New()
		sent := journal.New(ctx, event.MessageSent, l.To, about{IDs: []string{id}})
		return id, []store.Statement{
			store.SQL(`INSERT INTO messages (id, recipient, sender, kind, thread, priority, run, trace, sent_at, bytes, max_attempts, body)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				id, l.To, caller.Name, l.Kind, l.Thread, l.Priority, sent.Run, sent.Trace, a.now(), len(l.Body), limits.MaxAttempts, l.Body),
			store.Guard("room", `(SELECT open + dead <= ? AND bytes <= ? FROM inboxes WHERE name = ?)`, limits.MaxMessages, limits.MaxBytes, l.To),
			sent.Statement(),
		}, nil
	})
	if store.Tripped(err, "room") {
		return "", fault.Busy.Errorf("cannot send to %s: its inbox has no room (the limits are %d messages and %s, dead letters included); "+
			"retry when it has handled some, or raise inbox.max_messages or inbox.max_bytes", l.To, limits.MaxMessages, limits.MaxBytes)
	}
	a.announce(Hint{Inboxes: []string{l.To}}) // even after an error, since the letter may be there all the same
	return id, err
}

func (l Letter) check() error {
	switch {
	case strings.TrimSpace(l.Body) == "":
		return fault.Invalid.Errorf("body is empty; give something to say")
	case !slices.Contains([]string{"request", "response", "delegate", "escalate"}, l.Kind):
		return fault.Invalid.Errorf("%.40q is not a kind; use request, response, delegate or escalate", l.Kind)
	case l.Priority < -maxPriority || l.Priority > maxPriority:
		return fault.Invalid.Errorf("priority is %d; use -%d to %[2]d", l.Priority, maxPriority)
	}
	return cmp.Or(ident.CheckText("body", l.Body, maxBody), ident.CheckText("thread", l.Thread, maxThread))
}

// about is the data of an event about messages.
type about struct {
	IDs []string `json:"ids"`
}

// Message returns one message, to its sender or to a reader of its inbox.
func (a *Agora) Message(ctx context.Context, caller grant.Holder, id string) (Message, error) {
	m, found, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+messageColumns+` FROM messages WHERE id = ?`, id), (*Message).columns)
	switch {
	case err == nil && !found:
		err = fault.NotFound.Errorf("there is no message %.40q; handled mail is kept for at most 7 days", id)
	case err == nil && m.From != caller.Name:
		err = caller.Require(grant.Inbox, m.To)
	}
	if err != nil {
		return Message{}, err
	}
	return m.asOf(a.now()), nil
}

// Peek returns a page of an inbox's unhandled mail, oldest first, without taking any.
func (a *Agora) Peek(ctx context.Context, caller grant.Holder, name string, dead bool, page store.Page) ([]Message, string, error) {
	if _, err := a.inbox(caller, name); err != nil {
		return nil, "", err
	}
	state := State("open")
	if dead {
		state = Dead
	}
	messages, next, err := store.Listing[Message]{
		Table: "messages", Where: store.SQL(`recipient = ? AND state = ?`, name, state),
		Bytes: "bytes", Columns: messageColumns, Scan: (*Message).columns,
	}.Page(ctx, a.store, page)
	for i, m := range messages {
		messages[i] = m.asOf(a.now())
	}
	return messages, next, err
}

// Depth is how much an inbox holds.
type Depth struct {
	Name       string
	Open, Dead int64
}

// Depths returns the depth of every inbox that has had mail.
func (a *Agora) Depths(ctx context.Context) ([]Depth, error) {
	return store.Select(ctx, a.store, store.Current, store.SQL(`SELECT name, open, dead FROM inboxes WHERE name NOT GLOB '@*'`),
		func(d *Depth) []any { return []any{&d.Name, &d.Open, &d.Dead} })
}
