package loom

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/redact"
	"github.com/rig/rig/internal/store"
)

// Stored is the outcome of a write.
type Stored struct {
	ID       string `json:"id"`
	Known    bool   `json:"known,omitempty"`    // the fact was there already
	Redacted int    `json:"redacted,omitempty"` // secrets
	Spooled  bool   `json:"spooled,omitempty"`
	Exposed  int    `json:"exposed,omitempty"` // memories of others that cite one which has become private
}

// write is a memory on its way in.
type write struct {
	Memory
	caller   grant.Holder
	budgets  configs.Memory
	redacted int
	echo     bool              // its text was nothing but a context
	with     []store.Statement // the caller's, for the same batch
}

// Write stores a memory, evicting others if it must.
func (l *Loom) Write(ctx context.Context, caller grant.Holder, d Draft) (Stored, error) {
	w, err := l.accept(ctx, caller, d)
	if err != nil {
		return Stored{}, err
	}
	op, _ := store.OperationOf(ctx)
	return l.commit(ctx, w, op)
}

// WriteWith is [Loom.Write] in one batch with some statements of the caller's, which come first.
func (l *Loom) WriteWith(ctx context.Context, caller grant.Holder, d Draft, statements []store.Statement) error {
	w, err := l.accept(ctx, caller, d)
	if w.with = statements; err == nil {
		_, err = l.commit(ctx, w, store.Operation{})
	}
	return err
}

// accept returns the write of a draft, if the caller may make it.
func (l *Loom) accept(ctx context.Context, caller grant.Holder, d Draft) (write, error) {
	budgets, err := l.budgets(caller, grant.MemoryWrite, d.Entity)
	switch {
	case err != nil:
		return write{}, err
	case d.Private && strings.HasPrefix(d.Entity, ident.Space):
		return write{}, errPrivateInSpace()
	case d.Private && !caller.Has(grant.MemoryPrivate, d.Entity):
		return write{}, caller.Require(grant.MemoryPrivate, d.Entity)
	}
	w := write{Memory: l.newMemory(d), caller: caller, budgets: budgets}
	w.Actor, w.Run = caller.Name, journal.OriginOf(ctx).Run
	w.Text, w.echo = withoutContexts(w.Text)
	w.redacted = w.redact(slices.Concat(l.directory.Secrets(d.Entity), l.directory.Secrets(caller.Name)))
	return w, nil
}

func errPrivateInSpace() error {
	return fault.Invalid.Errorf("a space is shared, so it takes nothing that is private or cites what is; store this in the entity's own memory")
}

func (l *Loom) newMemory(d Draft) Memory {
	now := l.now()
	return Memory{Draft: d, ID: ident.New(), Actor: journal.Daemon, CreatedAt: now, State: Current, CurrentFrom: now}
}

// redact replaces the secrets in all of the draft's text, and returns how many there were.
func (d *Draft) redact(declared []string) (total int) {
	d.Tags, d.Sources = slices.Clone(d.Tags), slices.Clone(d.Sources)
	fields := []*string{&d.Text, &d.Key, &d.Author, &d.Conversation}
	for _, list := range [][]string{d.Tags, d.Sources} {
		for i := range list {
			fields = append(fields, &list[i])
		}
	}
	for _, field := range fields {
		clean, n := redact.Text(*field, declared)
		*field, total = clean, total+n
	}
	return total
}

// checked returns the memory with its defaults, unless it could not be stored even in an empty tier.
func (w write) checked() (Memory, error) {
	m := w.Memory
	if m.Draft = m.completed(m.CreatedAt); w.echo {
		return m, fault.Invalid.Errorf("text is only what was recalled, and that is not stored again; give what is new")
	}
	return m, cmp.Or(m.check(m.CreatedAt), m.checkFits(w.budgets, m.CreatedAt))
}

func (w write) checkTier() error {
	if w.Tier == Summary {
		return fault.Invalid.Errorf("only consolidation writes summaries; use working, episodic or semantic")
	}
	return nil
}

// commit checks a write within its plan, so that a retry gets its first result whatever has changed since.
func (l *Loom) commit(ctx context.Context, w write, op store.Operation) (Stored, error) {
	stored, err := change(ctx, l, w.Entity, op, false, func(room room) (Stored, []store.Statement, error) {
		m, err := w.checked()
		if err = cmp.Or(w.checkTier(), err); err != nil {
			return Stored{}, nil, err
		}
		statements := append(slices.Clone(w.with), m.expectation())
		if m.standsAlone() && room.hopeful && w.with == nil && m.Expect == "" {
			statements = append(statements, store.Interleavable())
		} else if m.Tier == Semantic {
			switch twin, found, err := l.twin(ctx, w.caller, m); {
			case err != nil:
				return Stored{}, nil, err
			case !found:
				statements = append(statements, noTwin(raced, w.caller, m))
			case twin.gains(w.Draft):
				m, statements = twin.merged(m, w.Draft), append(statements, twin.stillCurrent(raced))
			default:
				return Stored{ID: twin.ID, Known: true, Redacted: w.redacted}, append(statements, l.restate(ctx, twin, w)...), nil
			}
		}
		return Stored{ID: m.ID, Redacted: w.redacted}, slices.Concat(statements, w.add(ctx, m), room.after(ctx, m)), m.check(m.CreatedAt)
	})
	return stored, w.explain(err)
}

// expectation is the compare of a compare-and-set.
func (m Memory) expectation() store.Statement {
	if m.Expect == "" {
		return store.Statement{}
	}
	return store.GuardThat("expected", store.SQL(`coalesce((SELECT id`).Join(m.keyHolder()).Append(`), ?) = ?`, Absent, m.Expect))
}

func (m Memory) keyHolder() store.Statement {
	return store.SQL(`FROM memories INDEXED BY memories_by_key WHERE entity = ? AND tier = ? AND key = ? AND `+holdsKey, m.Entity, m.Tier, m.Key)
}

func (m Memory) stillCurrent(guard string) store.Statement {
	return store.Guard(guard, `EXISTS (SELECT 1 FROM memories WHERE id = ? AND shelf = ?)`, m.ID, m.Tier)
}

// add returns the statements that store m, which is the write's memory, and leave an event.
func (w write) add(ctx context.Context, m Memory) []store.Statement {
	return append(m.insert(), w.keepsPrivate(m), m.event(ctx, event.MemoryWritten))
}

// keepsPrivate guards against a memory that has turned out private where the caller may not make one.
func (w write) keepsPrivate(m Memory) store.Statement {
	if w.caller.Has(grant.MemoryPrivate, m.Entity) && !strings.HasPrefix(m.Entity, ident.Space) {
		return store.Statement{}
	}
	return store.Guard("public", `NOT EXISTS (SELECT 1 FROM memories WHERE id = ? AND private)`, m.ID)
}

// explain puts the failure of a write's guard in words.
func (w write) explain(err error) error {
	switch {
	case store.Tripped(err, "public") && strings.HasPrefix(w.Entity, ident.Space):
		return errPrivateInSpace()
	case store.Tripped(err, "public"):
		return w.caller.Require(grant.MemoryPrivate, w.Entity)
	case store.Tripped(err, "expected") && w.Expect == Absent:
		return fault.Conflict.Errorf("the key %q is taken; read its entry, and expect that id", w.Key)
	case store.Tripped(err, "expected"):
		return fault.Conflict.Errorf("the key %q does not hold %.40q now; read it again, and retry with what you find", w.Key, w.Expect)
	}
	return err
}
