package agora

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// challenged leads the source of a challenge, which is also what its message is about.
const challenged = "challenge/"

// TrackRecord is how an entity's work of one source has gone.
type TrackRecord struct {
	Entity string
	Source string // "mail", "schedule/NAME" or "challenge/CAPABILITY"

	ID   string    // of the last message or task that succeeded
	At   time.Time // zero: none has
	Took time.Duration

	Failed  string    // the id of one that has failed since, and has not been retried or removed
	Waiting time.Time // since when the oldest mail has waited, or when the last challenge was sent
}

// TrackRecords returns those of some entities. A source that has had no work is left out.
func (a *Agora) TrackRecords(ctx context.Context, entities []string) ([]TrackRecord, error) {
	records, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT entity, source, max(id), max(at), max(took), max(failed), max(waiting) FROM (
		SELECT entity, source, id, at, took, coalesce((SELECT id FROM messages WHERE id = failed AND +state IN ('dead', 'expired')),
			(SELECT id FROM tasks WHERE id = failed AND +state = 'failed')) AS failed, NULL AS waiting FROM outcomes
		UNION ALL SELECT entity, source, NULL, NULL, NULL, NULL, sent_at FROM challenges
		UNION ALL SELECT name, 'mail', NULL, NULL, NULL, NULL, `+waitingSince("name")+` FROM inboxes) WHERE`).
		Join(store.Among("entity", entities)).Append(`GROUP BY entity, source`),
		func(o *TrackRecord) []any {
			return []any{&o.Entity, &o.Source, &o.ID, &o.At, &o.Took, &o.Failed, &o.Waiting}
		})
	for i := range records {
		records[i].Took *= time.Millisecond //nolint:durationcheck // the store has milliseconds
	}
	return records, err
}

// Challenge mails an entity a nonce to answer with. It sends nothing if the last is too recent, or can still be answered
// and has not been read, so any host may call it at any time. The new message takes the place of one that failed.
func (a *Agora) Challenge(ctx context.Context, spec *configs.Entity, c configs.Capability) error {
	now, nonce, source := a.now(), rand.Text(), challenged+c.Name
	m := Message{ID: ident.New(), From: journal.Daemon, About: source, Trace: journal.NewTrace(), Hops: 1, Letter: Letter{
		To: spec.Name, Kind: "request", ExpiresIn: c.Within.Duration(),
		Body: "This is a check that you read your mail. Do nothing but answer with this nonce: " + nonce,
	}}
	last := store.SQL(`FROM challenges WHERE entity = ? AND source = ?`, spec.Name, source)
	err := a.store.Commit(ctx, append([]store.Statement{
		store.GuardThat("due", store.SQL(`NOT EXISTS (SELECT 1`).Join(last).Append(`AND sent_at <= ? AND (sent_at > ? OR expires_at > ? AND
			(SELECT state FROM messages WHERE id = message) = 'open'))`, now.Add(wrongClock), now.Add(-c.Challenge.Every.Duration()), now)),
		store.SQL(`DELETE FROM messages WHERE +state = 'dead' AND id = (SELECT message`).Join(last).Append(`)`),
		store.SQL(`INSERT OR REPLACE INTO challenges VALUES (?, ?, ?, ?, ?, ?)`, spec.Name, source, m.ID, nonce, now, now.Add(m.ExpiresIn)),
	}, append(a.deliver(ctx, m, spec.Inbox), hasRoom(spec.Name, spec.Inbox))...)...)
	if store.Tripped(err, "due") {
		return nil
	}
	a.announce(Hint{Inboxes: []string{spec.Name}})
	return refusals{"room": noRoom(spec.Name, spec.Inbox)}.of(err)
}

// IsChallenge reports whether Rig waits for the message to be answered with its nonce.
func (m Message) IsChallenge() bool { return strings.HasPrefix(m.About, challenged) }

// Answer takes a letter that answers a challenge, and reports false for any other. Such a letter is to Rig, or a reply to the challenge.
func (a *Agora) Answer(ctx context.Context, caller grant.Holder, l Letter) (isAnswer bool, err error) {
	if spec, _ := a.host.Spec(caller.Name); !spec.IsChallenged() { // nor is a person, who has no spec
		return false, nil
	}
	if l.To == "" && l.ReplyTo != "" && ident.CheckText("", l.ReplyTo, maxID) == nil {
		if m, err := a.Message(ctx, caller, l.ReplyTo); err != nil || !m.IsChallenge() {
			return false, err
		}
	} else if l.To != journal.Daemon {
		return false, nil
	}
	return true, refusals{
		"open": fault.Conflict.Errorf("Rig reads only answers to its challenges, and the body has the nonce of none that is open; copy it from the latest"),
	}.of(a.change(ctx, func() ([]store.Statement, error) {
		return []store.Statement{
			store.GuardThat("open", store.SQL(`EXISTS (SELECT 1`).Join(a.answered(caller.Name, l.Body)).Append(`)`)), a.answer(caller.Name, l.Body),
		}, checkGiven("body", l.Body, maxBody)
	}))
}

// answered selects the open challenges whose nonce is in a text.
func (a *Agora) answered(entity, text string) store.Statement {
	return store.SQL(`FROM challenges WHERE entity = ? AND expires_at > ? AND instr(?, nonce)`, entity, a.now(), text)
}

// answer returns the statement that records them. A second answer with the same nonce proves nothing new.
func (a *Agora) answer(entity, text string) store.Statement {
	return store.SQL(`INSERT INTO outcomes SELECT entity, source, message, ?, ? - sent_at, NULL`, a.now(), a.now()).Join(a.answered(entity, text)).
		Append(`ON CONFLICT DO UPDATE SET id = excluded.id, at = excluded.at, took = excluded.took WHERE id != excluded.id`)
}
