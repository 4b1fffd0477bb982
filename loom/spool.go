package loom

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// Limits on a spool, with the entries that were set aside.
const (
	MaxSpoolBytes   = 256 << 20
	MaxSpoolEntries = 100_000
	setAsideAge     = 30 * 24 * time.Hour
)

// SpoolSchema returns the spool's tables, which belong in the host store.
func SpoolSchema() store.Schema {
	return store.Schema{Name: "spool", Steps: []store.Step{{SQL: []string{
		// refusal is empty while the entry waits. at is when it came, or was set aside.
		`CREATE TABLE spool (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, entity TEXT NOT NULL, private INTEGER NOT NULL,
			at INTEGER NOT NULL, bytes INTEGER NOT NULL, refusal TEXT NOT NULL DEFAULT '', entry TEXT NOT NULL) STRICT`,
		`CREATE INDEX spool_waiting ON spool (seq) WHERE refusal = ''`,
		`CREATE INDEX spool_by_id ON spool (id)`,
		`CREATE TRIGGER spool_grew AFTER INSERT ON spool BEGIN ` + tally("new", "+") + ` END`,
		`CREATE TRIGGER spool_shrank AFTER DELETE ON spool BEGIN ` + tally("old", "-") + ` END`,
		`CREATE TABLE spool_size (entries INTEGER NOT NULL, bytes INTEGER NOT NULL) STRICT`,
		`INSERT INTO spool_size VALUES (0, 0)`,
	}}}}
}

func tally(row, sign string) string {
	return `UPDATE spool_size SET entries = entries ` + sign + ` 1, bytes = bytes ` + sign + row + `.bytes;`
}

// Spool keeps episodic memories on a host while the shared store has no quorum.
//
// An entry drains once and in order. It keeps the operation id and the fence of its
// write, so an attempt that did arrive is not repeated, and a run that has lost its
// instance meanwhile is refused. What is refused is set aside, and can still be read.
type Spool struct {
	loom    *Loom
	host    *store.Store
	waiting atomic.Int64
	wake    chan struct{}
}

// Spooled is a memory in a spool.
type Spooled struct {
	Memory
	Refusal string // why it was set aside; empty while it waits

	Operation store.Operation
	Origin    journal.Origin
	Fence     store.Fence
	seq       int64
}

// OpenSpool returns the spool in a host store that has been migrated to [SpoolSchema].
func (l *Loom) OpenSpool(ctx context.Context, host *store.Store) (*Spool, error) {
	s := &Spool{loom: l, host: host, wake: make(chan struct{}, 1)}
	waiting, err := store.Value[int64](ctx, host, store.Current, store.SQL(`SELECT count(*) FROM spool WHERE refusal = ''`))
	s.waiting.Store(waiting)
	return s, err
}

// Waiting returns how many entries have yet to drain.
func (s *Spool) Waiting() int64 { return s.waiting.Load() }

// Write is [Loom.Write], but spools an episodic memory that the shared store cannot take now.
func (s *Spool) Write(ctx context.Context, caller grant.Holder, d Draft) (Stored, error) {
	l := s.loom
	if !l.store.Remote() || cmp.Or(d.Tier, Episodic) != Episodic || ident.IsSelfCheck(d.Entity) {
		return l.Write(ctx, caller, d)
	}
	w, err := l.accept(ctx, caller, d)
	if err != nil {
		return Stored{}, err
	}
	entry := Spooled{Origin: journal.OriginOf(ctx), Fence: l.store.FenceOf(ctx)}
	var keyed bool
	if entry.Operation, keyed = store.OperationOf(ctx); !keyed {
		entry.Operation.ID = w.ID
	}
	if keyed && s.Waiting() > 0 {
		if first, spooled, err := store.Replay[Stored](ctx, s.host, entry.Operation); spooled || err != nil {
			return first, err
		}
	}
	// A write may overtake the spool, since memories are ordered by their own times. If it
	// had to queue there, nothing would slow its writers to the pace at which the spool drains.
	if stored, err := l.commit(ctx, w, entry.Operation); fault.KindOf(err) != fault.Unavailable || ctx.Err() != nil {
		return stored, err
	}
	if entry.Memory, err = w.checked(); err != nil {
		return Stored{}, err
	}
	return s.add(context.WithoutCancel(ctx), entry, Stored{ID: w.ID, Redacted: w.redacted, Spooled: true})
}

// add stores an entry and returns its result, unless it is a retry of one that is there.
func (s *Spool) add(ctx context.Context, e Spooled, result Stored) (Stored, error) {
	s.waiting.Add(1) // first, so that the count is never too low
	result, err := store.OnceAs(ctx, s.host, e.Operation, true, func() (Stored, []store.Statement, error) {
		return result, []store.Statement{
			store.SQL(`INSERT INTO spool (id, entity, private, at, bytes, entry) VALUES (?, ?, ?, ?, ?, ?)`,
				e.ID, e.Entity, e.Private, e.CreatedAt, e.bytes(), store.JSON(e)),
			store.Guard("room", `(SELECT entries <= ? AND bytes <= ? FROM spool_size)`, MaxSpoolEntries, MaxSpoolBytes),
		}, nil
	})
	if err != nil || result.ID != e.ID {
		s.waiting.Add(-1)
	}
	if store.Tripped(err, "room") {
		return Stored{}, fault.Unavailable.Errorf("the shared store is unavailable, and this host's spool is at its limit of %d memories or %s; retry later",
			MaxSpoolEntries, unit.Bytes(MaxSpoolBytes))
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return result, err
}

const spooledColumns = "entry, seq, refusal"

func (e *Spooled) columns() []any { return []any{store.JSON(e), &e.seq, &e.Refusal} }

// List returns a page of an entity's entries, oldest first.
func (s *Spool) List(ctx context.Context, caller grant.Holder, entity string, page store.Page) ([]Spooled, string, error) {
	if err := require(caller, grant.MemoryRead, entity); err != nil {
		return nil, "", err
	}
	return store.Listing[Spooled]{
		Table: "spool", Where: store.SQL(`entity = ? AND (? OR NOT private)`, entity, caller.Has(grant.MemoryPrivate, entity)),
		Bytes: "bytes", Columns: spooledColumns, Scan: (*Spooled).columns,
	}.Page(ctx, s.host, page)
}

// Size returns what the spool holds, with the entries that were set aside.
func (s *Spool) Size(ctx context.Context) (entries, bytes int64, err error) {
	_, _, err = store.First(ctx, s.host, store.Current, store.SQL(`SELECT entries, bytes FROM spool_size`),
		func(*struct{}) []any { return []any{&entries, &bytes} })
	return entries, bytes, err
}

func (e Spooled) setAside(ctx context.Context, refusal error, now time.Time) []store.Statement {
	return []store.Statement{
		store.SQL(`UPDATE spool SET refusal = ?, at = ? WHERE seq = ?`, refusal.Error(), now, e.seq),
		journal.New(journal.WithOrigin(ctx, e.Origin), event.MemorySetAside, e.Entity, struct {
			ID      string `json:"id"`
			Tier    Tier   `json:"tier"`
			Bytes   int64  `json:"bytes"`
			Private bool   `json:"private"`
			Reason  string `json:"reason"`
		}{e.ID, e.Tier, e.bytes(), e.Private, refusal.Error()}).Statement(),
	}
}
