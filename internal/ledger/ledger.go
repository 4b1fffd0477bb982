// Package ledger keeps a hash chain of decisions, effects and changes to grants.
//
// An entry is written in the batch of its change, and holds digests, never content. SQL cannot
// hash and no writer may wait for another, so entries are chained a moment later, by [Seal].
package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Retention.
const (
	MaxAge     = 400 * 24 * time.Hour
	MaxEntries = 1_000_000
)

const step = 1000 // entries in one read

// Schema returns the tables, which belong in the shared store.
func Schema() store.Schema {
	return store.Schema{Name: "ledger", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE ledger (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, actor TEXT NOT NULL, kind TEXT NOT NULL,
			entity TEXT NOT NULL, subject TEXT NOT NULL, digest TEXT NOT NULL, hash TEXT) STRICT`,
		// head is the last entry that was sealed, and checkpoint the last that was pruned.
		`CREATE TABLE ledger_marks (name TEXT PRIMARY KEY, seq INTEGER NOT NULL, hash TEXT NOT NULL) STRICT`,
		`INSERT INTO ledger_marks VALUES ('head', 0, ''), ('checkpoint', 0, '')`,
		`CREATE TABLE ledger_authority (entity TEXT PRIMARY KEY, digest TEXT NOT NULL) STRICT`,
	}}}}
}

// Entry is one link.
type Entry struct {
	Seq     int64
	At      time.Time
	Actor   string
	Kind    string
	Entity  string
	Subject string // an id
	Digest  string // of what was decided or done
	Hash    string // empty until it is sealed
}

const columns = `seq, at, actor, kind, entity, subject, digest, hash`

func (e *Entry) columns() []any {
	return []any{&e.Seq, &e.At, &e.Actor, &e.Kind, &e.Entity, &e.Subject, &e.Digest, &e.Hash}
}

// link returns the hash of the entry after the one with the hash previous.
func (e Entry) link(previous string) string {
	return Digest([]any{previous, e.Seq, e.At.UnixMilli(), e.Actor, e.Kind, e.Entity, e.Subject, e.Digest})
}

// Digest returns the SHA-256 of plain data as JSON.
func Digest(value any) string {
	text, _ := json.Marshal(value) // plain data always marshals
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// Add returns the statement that adds an entry.
func Add(ctx context.Context, kind, entity, subject, digest string) store.Statement {
	return AddEach(ctx, kind, store.SQL(`?, ?, ?`, entity, subject, digest))
}

// AddEach adds an entry for each row. selection is the rest of a SELECT: entity, subject and digest, and then its FROM clause.
func AddEach(ctx context.Context, kind string, selection store.Statement) store.Statement {
	return store.SQL(`INSERT INTO ledger (at, actor, kind, entity, subject, digest) SELECT ?, ?, ?,`, time.Now(), journal.OriginOf(ctx).Actor, kind).Join(selection)
}

// Authority adds an entry if what an entity may do is not what was last recorded. An empty digest says that it is gone.
func Authority(ctx context.Context, entity, digest string) []store.Statement {
	return []store.Statement{
		AddEach(ctx, "grants.changed", store.SQL(`?, '', ? WHERE ? != coalesce((SELECT digest FROM ledger_authority WHERE entity = ?), '')`, entity, digest, digest, entity)),
		store.SQL(`INSERT OR REPLACE INTO ledger_authority VALUES (?, ?)`, entity, digest),
	}
}

// Expect is a guard that what was last recorded of an entity's authority, if anything, has this digest.
func Expect(guard, entity, digest string) store.Statement {
	return store.Guard(guard, `NOT EXISTS (SELECT 1 FROM ledger_authority WHERE entity = ? AND digest != ?)`, entity, digest)
}

// Mark is a place in the chain.
type Mark struct {
	Seq  int64
	Hash string
}

func mark(ctx context.Context, s *store.Store, name string) (Mark, error) {
	m, _, err := store.First(ctx, s, store.Current, store.SQL(`SELECT seq, hash FROM ledger_marks WHERE name = ?`, name),
		func(m *Mark) []any { return []any{&m.Seq, &m.Hash} })
	return m, err
}

func after(ctx context.Context, s *store.Store, seq int64) ([]Entry, error) {
	return store.Select(ctx, s, store.Current, store.SQL(`SELECT `+columns+` FROM ledger WHERE seq > ? ORDER BY seq LIMIT ?`, seq, step), (*Entry).columns)
}

// Unsealed is SQL for whether [Seal] has work.
const Unsealed = `EXISTS (SELECT 1 FROM ledger WHERE seq > (SELECT seq FROM ledger_marks WHERE name = 'head'))`

// Seal chains the entries that are new. Hosts may race to do so, since they would write the same.
func Seal(ctx context.Context, s *store.Store) error {
	for {
		head, err := mark(ctx, s, "head")
		if err != nil {
			return err
		}
		entries, err := after(ctx, s, head.Seq)
		if err != nil || len(entries) == 0 {
			return err
		}
		var marks []Mark
		for _, e := range entries {
			head = Mark{e.Seq, e.link(head.Hash)}
			marks = append(marks, head)
		}
		err = s.CommitRepeatable(ctx,
			store.SQL(`UPDATE ledger SET hash = m.value ->> 'Hash' FROM json_each(?) m WHERE seq = m.value ->> 'Seq' AND hash IS NULL`, store.JSON(marks)),
			store.SQL(`UPDATE ledger_marks SET seq = ?, hash = ? WHERE name = 'head' AND seq < ?`, head.Seq, head.Hash, head.Seq))
		if err != nil || len(entries) < step {
			return err
		}
	}
}

// List returns a page of entries, of one entity or of all.
func List(ctx context.Context, s *store.Store, entity string, page store.Page) ([]Entry, string, error) {
	return store.Listing[Entry]{Table: "ledger", Where: store.SQL(`? IN ('', entity)`, entity), Columns: columns, Scan: (*Entry).columns}.Page(store.Patiently(ctx), s, page)
}

func (e Entry) beyondRetention(head Mark, now time.Time) bool {
	return e.At.Before(now.Add(-MaxAge)) || head.Seq-e.Seq >= MaxEntries
}

// Prune moves the checkpoint past the entries that are beyond retention, and drops them.
// It does so only if they verify, so that retention destroys no evidence. The last of them stays, to show that the checkpoint is no later than it may be.
func Prune(ctx context.Context, s *store.Store, now time.Time) error {
	for {
		checkpoint, err := mark(ctx, s, "checkpoint")
		head, headErr := mark(ctx, s, "head")
		entries, readErr := after(ctx, s, checkpoint.Seq)
		if err = cmp.Or(err, headErr, readErr); err != nil {
			return err
		}
		next, at := checkpoint, checkpoint
		for _, e := range entries {
			if e.Hash == "" || !e.beyondRetention(head, now) {
				break
			} else if problem := at.check(e); problem != "" {
				return fmt.Errorf("cannot prune the ledger: %s", problem)
			}
			next, at = at, Mark{e.Seq, e.Hash}
		}
		if next == checkpoint {
			return nil
		}
		err = s.CommitRepeatable(ctx, store.SQL(`DELETE FROM ledger WHERE seq <= ?`, next.Seq),
			store.SQL(`UPDATE ledger_marks SET seq = ?, hash = ? WHERE name = 'checkpoint' AND seq < ?`, next.Seq, next.Hash, next.Seq))
		if err != nil {
			return err
		}
	}
}

// Carried returns the rows that move with a host's data into a fleet's store, whose chain they join.
func Carried() []store.Table {
	return []store.Table{
		{Name: "ledger", Columns: "at, actor, kind, entity, subject, digest"},
		{Name: "ledger_authority", Columns: "entity, digest", Replace: true},
	}
}
