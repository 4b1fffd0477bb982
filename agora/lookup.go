package agora

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

const (
	maxSearchWords = 16
	messageColumns = `seq, id, recipient, sender, kind, thread, priority, reply_to, about, trace, hops, sent_at, nullif(visible_at, 0),
		expires_at, state, attempt, awaits, attachments, body`
)

func (m *Message) columns() []any {
	return []any{
		&m.seq, &m.ID, &m.To, &m.From, &m.Kind, &m.Thread, &m.Priority, &m.ReplyTo, &m.About, &m.Trace, &m.Hops, &m.SentAt, &m.VisibleAt,
		&m.ExpiresAt, &m.State, &m.Attempt, &m.Awaits, store.JSON(&m.Attachments), &m.Body,
	}
}

// asOf resolves the stored state "open" into what a reader would find.
func (m Message) asOf(now time.Time) Message {
	switch {
	case m.State != "open":
	case m.VisibleAt.After(now):
		m.State = Delivered
	case !m.ExpiresAt.IsZero() && !m.ExpiresAt.After(now):
		m.State = Expired
	default:
		m.State = Queued
	}
	if m.State != Delayed && m.State != Delivered {
		m.VisibleAt = time.Time{}
	}
	return m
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

func (a *Agora) messages(ctx context.Context, where store.Statement, page store.Page) ([]Message, string, error) {
	messages, next, err := store.Listing[Message]{
		Table: "messages", Where: where, Bytes: "bytes", Columns: messageColumns, Scan: (*Message).columns,
	}.Page(ctx, a.store, page)
	for i, m := range messages {
		messages[i] = m.asOf(a.now())
	}
	return messages, next, err
}

// Peek returns a page of an inbox's unhandled mail, oldest first, without taking any.
func (a *Agora) Peek(ctx context.Context, caller grant.Holder, name string, dead bool, page store.Page) ([]Message, string, error) {
	if _, err := a.inbox(caller, name); err != nil {
		return nil, "", err
	}
	state := `IN ('open', 'delayed')`
	if dead {
		state = `= 'dead'`
	}
	return a.messages(ctx, store.SQL(`recipient = ? AND state `+state, name), page)
}

// Search selects mail. A field that is empty selects all.
type Search struct {
	Words                         string // each is somewhere in the body, in any case
	To, From, Thread, Kind, Trace string
	State                         State
}

// Search returns a page of the mail that the caller sent or may read.
func (a *Agora) Search(ctx context.Context, caller grant.Holder, s Search, page store.Page) ([]Message, string, error) {
	words := strings.Fields(s.Words)
	if len(words) > maxSearchWords {
		return nil, "", fault.Invalid.Errorf("q has %d words; the limit is %d", len(words), maxSearchWords)
	} else if err := ident.CheckText("q", s.Words, maxLabel); err != nil {
		return nil, "", err
	}
	where := store.SQL(`(sender = ? OR`, caller.Name).Join(permitted(caller, grant.Inbox, "recipient")).Append(`)`).
		Join(equal("recipient", s.To)).Join(equal("sender", s.From)).Join(equal("thread", s.Thread)).Join(equal("kind", s.Kind)).Join(equal("trace", s.Trace))
	if s.State == Queued || s.State == Delivered {
		where = where.Append(`AND state = 'open' AND (visible_at > ?) = ?`, a.now(), s.State == Delivered)
	} else {
		where = where.Join(equal("state", s.State))
	}
	for _, word := range words {
		where = where.Append(`AND body GLOB ?`, anywhere(word))
	}
	return a.messages(store.Patiently(ctx), where, page)
}

// anywhere returns the GLOB pattern for a word in any case. LIKE folds only ASCII.
func anywhere(word string) string {
	pattern := []rune{'*'}
	for _, r := range word {
		if unicode.SimpleFold(r) == r && !strings.ContainsRune("*?[", r) {
			pattern = append(pattern, r)
			continue
		}
		pattern = append(pattern, '[', r)
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			pattern = append(pattern, other)
		}
		pattern = append(pattern, ']')
	}
	return string(pattern) + "*"
}

// Follow returns a function that calls each with the mail of an inbox as it arrives, taking none, and calls
// quiet whenever it is about to wait. It starts after the message with the id after; without one that
// is still kept, it starts with the mail that is unhandled.
func (a *Agora) Follow(ctx context.Context, caller grant.Holder, inbox, after string) (func(each func(Message) error, quiet func() error) error, error) {
	_, err := a.inbox(caller, inbox)
	if err = cmp.Or(err, ident.CheckText("the last id", after, maxID)); err != nil {
		return nil, err
	}
	const head = `coalesce((SELECT max(seq) FROM messages), 0)`
	// Up to from, only what is unhandled is wanted. Nothing up to at is.
	type place struct{ from, at int64 }
	p, _, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT coalesce(last, `+head+`),
		coalesce(last, (SELECT min(seq) - 1 FROM messages WHERE recipient = ? AND state = 'open'), `+head+`)
		FROM (SELECT (SELECT seq FROM messages WHERE id = ? AND +recipient = ? AND state != 'delayed') AS last)`, inbox, after, inbox),
		func(p *place) []any { return []any{&p.from, &p.at} })
	return func(each func(Message) error, quiet func() error) error {
		woken, stop := a.inboxes.watch(inbox)
		defer stop()
		for {
			top, err := store.Value[int64](ctx, a.store, store.Current, store.SQL(`SELECT `+head))
			for more := "first"; err == nil && more != "" && top > p.at; {
				var mail []Message
				mail, more, err = a.messages(ctx, store.SQL(`seq > ? AND seq <= ? AND +recipient = ? AND (+state = 'open' OR seq > ? AND state != 'delayed')`,
					p.at, top, inbox, p.from), store.Page{})
				for _, m := range mail {
					if err := each(m); err != nil {
						return err
					}
					p.at = m.seq
				}
			}
			if p.at = max(p.at, top); err != nil {
				return err
			} else if err := quiet(); err != nil {
				return err
			} else if err := sleep(ctx, lookEvery, woken); err != nil {
				return err
			}
		}
	}, err
}
