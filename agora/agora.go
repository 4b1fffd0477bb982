// Package agora is the coordination board: mail, topics and the event bridge.
//
// What always holds: mail that was accepted stays until it is acknowledged or
// discarded, and a full inbox refuses the sender. Mail is delivered at least once,
// to one reader at a time. The bridge posts each selected event exactly once.
package agora

import (
	"context"
	"errors"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// Limits on one request.
const (
	maxBody   = 1 << 20
	maxThread = 256
	maxWait   = 5 * time.Minute
)

// Retention of what has served its purpose. Mail that waits, or is dead, is never pruned.
const (
	handledAge    = 7 * 24 * time.Hour
	postAge       = 90 * 24 * time.Hour
	selfCheckAge  = time.Minute
	postsPerTopic = 10_000
	keptRows      = 200_000   // of handled mail, and of posts
	keptBytes     = 256 << 20 // likewise
)

// Directory tells Agora who can receive mail.
type Directory interface {
	// Inbox returns an error that can be shown to the caller if there is no such entity or person.
	Inbox(name string) (configs.Inbox, error)
}

// Agora carries mail and posts on behalf of callers, under their grants.
type Agora struct {
	store     *store.Store
	directory Directory
	now       func() time.Time
	inboxes   signals
	topics    signals
	lastTries signals    // a message was delivered for the last time
	hint      func(Hint) // nil on one host
}

// New returns an Agora on a store that has been migrated to [Schema].
func New(s *store.Store, directory Directory, now func() time.Time) *Agora {
	return &Agora{store: s, directory: directory, now: now}
}

// Schema returns Agora's tables.
func Schema() store.Schema {
	return store.Schema{Name: "agora", Steps: []store.Step{{SQL: []string{
		// holder is the run that has the mail, and lease that run's instance if it can move.
		// state is open, handled or dead. Open mail is hidden from readers until visible_at.
		`CREATE TABLE messages (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, recipient TEXT NOT NULL, sender TEXT NOT NULL,
			kind TEXT NOT NULL, thread TEXT NOT NULL, priority INTEGER NOT NULL, run TEXT NOT NULL, trace TEXT NOT NULL,
			sent_at INTEGER NOT NULL, bytes INTEGER NOT NULL, max_attempts INTEGER NOT NULL,
			state TEXT NOT NULL DEFAULT 'open', attempt INTEGER NOT NULL DEFAULT 0, visible_at INTEGER NOT NULL DEFAULT 0,
			delivery TEXT, holder TEXT, lease TEXT, closed_at INTEGER, body TEXT NOT NULL) STRICT`,
		`CREATE INDEX messages_by_inbox ON messages (recipient, state, priority DESC, seq)`,
		`CREATE INDEX messages_by_delivery ON messages (delivery) WHERE delivery IS NOT NULL`,
		`CREATE INDEX messages_by_holder ON messages (holder) WHERE holder IS NOT NULL`,
		`CREATE INDEX messages_on_last_try ON messages (visible_at) WHERE state = 'open' AND attempt >= max_attempts`,
		`CREATE INDEX messages_handled ON messages (closed_at, bytes) WHERE state = 'handled'`,

		`CREATE TABLE inboxes (
			name TEXT PRIMARY KEY, open INTEGER NOT NULL DEFAULT 0, dead INTEGER NOT NULL DEFAULT 0,
			bytes INTEGER NOT NULL DEFAULT 0) STRICT`,
		`CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
			INSERT INTO inboxes (name) VALUES (new.recipient) ON CONFLICT DO NOTHING; ` + count("new", "+") + ` END`,
		`CREATE TRIGGER message_removed AFTER DELETE ON messages BEGIN ` + count("old", "-") + ` END`,
		`CREATE TRIGGER message_moved AFTER UPDATE OF state ON messages BEGIN ` + count("old", "-") + count("new", "+") + ` END`,

		`CREATE TABLE posts (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, topic TEXT NOT NULL, sender TEXT NOT NULL,
			at INTEGER NOT NULL, bytes INTEGER NOT NULL, event TEXT, body TEXT NOT NULL) STRICT`,
		`CREATE INDEX posts_by_topic ON posts (topic, seq, at)`,
	}}}}
}

// count adds a trigger's row to its inbox's totals, or takes it away.
func count(row, sign string) string {
	return `UPDATE inboxes SET open = open ` + sign + `(` + row + `.state = 'open'), dead = dead ` + sign + `(` + row + `.state = 'dead'),
		bytes = bytes ` + sign + row + `.bytes WHERE name = ` + row + `.recipient AND ` + row + `.state != 'handled';`
}

// Prune drops handled mail and posts that are past their retention.
func (a *Agora) Prune(ctx context.Context) error {
	now := a.now()
	beyond := func(rows, newest string) string {
		return `seq IN (SELECT seq FROM (SELECT seq, count(*) OVER newer AS n, sum(bytes) OVER newer AS total FROM ` + rows +
			` WINDOW newer AS (ORDER BY ` + newest + ` DESC ROWS UNBOUNDED PRECEDING)) WHERE n > ? OR total > ?)`
	}
	return errors.Join(
		a.store.Prune(ctx, "messages", `state = 'handled' AND closed_at < ?`, now.Add(-handledAge)),
		a.store.Prune(ctx, "messages", `recipient GLOB '@*' AND sent_at < ?`, now.Add(-selfCheckAge)),
		a.store.Prune(ctx, "messages", beyond(`messages WHERE state = 'handled'`, "closed_at"), keptRows, keptBytes),
		a.store.Prune(ctx, "posts", `at < ? OR topic GLOB '@*' AND at < ?`, now.Add(-postAge), now.Add(-selfCheckAge)),
		a.store.Prune(ctx, "posts",
			`seq IN (SELECT seq FROM (SELECT seq, row_number() OVER (PARTITION BY topic ORDER BY seq DESC) AS n FROM posts) WHERE n > ?)`, postsPerTopic),
		a.store.Prune(ctx, "posts", beyond("posts", "seq"), keptRows, keptBytes))
}

func checkWait(wait time.Duration) error {
	if wait > maxWait {
		return fault.Invalid.Errorf("wait is %s; the limit is %s, so ask again after that", unit.Duration(wait), unit.Duration(maxWait))
	}
	return nil
}
