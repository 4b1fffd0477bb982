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
		// refusal is empty while the entry waits.
		`CREATE TABLE spool (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, entity TEXT NOT NULL, private INTEGER NOT NULL,
			at INTEGER NOT NULL, bytes INTEGER NOT NULL, refusal TEXT NOT NULL DEFAULT '', entry TEXT NOT NULL) STRICT`,
		`CREATE INDEX spool_waiting ON spool (seq) WHERE refusal = ''`,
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
func (s *Spool) Write(ctx context.Context, caller grant.Holder, d Draft) (id string, spooled bool, err error) {
	l := s.loom
	if !l.store.Remote() || cmp.Or(d.Tier, Episodic) != Episodic || ident.IsSelfCheck(d.Entity) {
		id, err = l.Write(ctx, caller, d)
		return id, false, err
	}
	m, budgets, err := l.accept(ctx, caller, d)
	if err != nil {
		return "", false, err
	}
	entry := Spooled{Memory: m, Origin: journal.OriginOf(ctx), Fence: l.store.FenceOf(ctx)}
	var keyed bool
	if entry.Operation, keyed = store.OperationOf(ctx); !keyed {
		entry.Operation.ID = m.ID
	}
	if keyed && s.Waiting() > 0 {
		if id, spooled, err = store.Replay[string](ctx, s.host, entry.Operation); spooled || err != nil {
			return id, spooled, err
		}
	}
	// A write may overtake the spool, since memories are ordered by their own times. If it
	// had to queue there, nothing would slow its writers to the pace at which the spool drains.
	if id, err = store.OnceAs(ctx, l.store, entry.Operation, keyed, l.plan(ctx, caller, m, budgets)); fault.KindOf(err) != fault.Unavailable || ctx.Err() != nil {
		return id, false, explain(err, caller, m, budgets)
	}
	if err := m.checkWithin(budgets); err != nil {
		return "", false, err
	}
	id, err = s.add(context.WithoutCancel(ctx), entry)
	return id, true, err
}

// add stores an entry, unless it is a retry of one that is there.
func (s *Spool) add(ctx context.Context, e Spooled) (id string, err error) {
	s.waiting.Add(1) // first, so that the count is never too low
	id, err = store.OnceAs(ctx, s.host, e.Operation, true, func() (string, []store.Statement, error) {
		return e.ID, []store.Statement{
			store.SQL(`INSERT INTO spool (entity, private, at, bytes, entry) VALUES (?, ?, ?, ?, ?)`,
				e.Entity, e.Private, e.CreatedAt, e.bytes(), store.JSON(e)),
			store.Guard("room", `(SELECT entries <= ? AND bytes <= ? FROM spool_size)`, MaxSpoolEntries, MaxSpoolBytes),
		}, nil
	})
	if err != nil || id != e.ID {
		s.waiting.Add(-1)
	}
	if store.Tripped(err, "room") {
		return "", fault.Unavailable.Errorf("the shared store is unavailable, and this host's spool is at its limit of %d memories or %s; retry later",
			MaxSpoolEntries, unit.Bytes(MaxSpoolBytes))
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return id, err
}

func (e *Spooled) columns() []any { return []any{store.JSON(e), &e.seq, &e.Refusal} }

// List returns a page of an entity's entries, oldest first.
func (s *Spool) List(ctx context.Context, caller grant.Holder, entity string, page store.Page) ([]Spooled, string, error) {
	if err := caller.Require(grant.MemoryRead, entity); err != nil {
		return nil, "", err
	}
	return store.Listing[Spooled]{
		Table: "spool", Where: store.SQL(`entity = ? AND (? OR NOT private)`, entity, caller.Has(grant.MemoryPrivate, entity)),
		Bytes: "bytes", Columns: "entry, seq, refusal", Scan: (*Spooled).columns,
	}.Page(ctx, s.host, page)
}

// Size returns what the spool holds, with the entries that were set aside.
func (s *Spool) Size(ctx context.Context) (entries, bytes int64, err error) {
	_, _, err = store.First(ctx, s.host, store.Current, store.SQL(`SELECT entries, bytes FROM spool_size`),
		func(*struct{}) []any { return []any{&entries, &bytes} })
	return entries, bytes, err
}

// Prune drops the entries that were set aside long ago.
func (s *Spool) Prune(ctx context.Context) error {
	return s.host.Prune(ctx, "spool", `refusal != '' AND at < ?`, s.loom.now().Add(-setAsideAge))
}

func (e Spooled) setAside(ctx context.Context, refusal error) []store.Statement {
	return []store.Statement{
		store.SQL(`UPDATE spool SET refusal = ? WHERE seq = ?`, refusal.Error(), e.seq),
		journal.New(journal.WithOrigin(ctx, e.Origin), event.MemorySetAside, e.Entity, struct {
			change
			Reason string `json:"reason"`
		}{change{e.ID, e.Tier, e.bytes()}, refusal.Error()}).Statement(),
	}
}
