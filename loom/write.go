package loom

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Limits on one memory.
const (
	maxText  = 1 << 20
	maxLabel = 256 // bytes of a key, author, conversation or tag
	maxTags  = 32
	// maxAhead allows for a writer's clock. An entry further ahead would outlive its age budget.
	maxAhead = 24 * time.Hour
)

// Write stores a memory, evicting others if it must, and returns its id.
func (l *Loom) Write(ctx context.Context, caller grant.Holder, d Draft) (string, error) {
	m, budgets, err := l.accept(ctx, caller, d)
	if err != nil {
		return "", err
	}
	id, err := store.Once(ctx, l.store, l.plan(ctx, caller, m, budgets))
	if err != nil {
		return "", explain(err, caller, m, budgets)
	}
	return id, nil
}

// accept completes a draft that the caller may write, and returns it with its entity's budgets.
func (l *Loom) accept(ctx context.Context, caller grant.Holder, d Draft) (Memory, configs.Memory, error) {
	budgets, err := l.budgets(caller, grant.MemoryWrite, d.Entity)
	if err == nil && d.Private {
		err = caller.Require(grant.MemoryPrivate, d.Entity)
	}
	now := l.now()
	if d.Tier = cmp.Or(d.Tier, Episodic); d.At.IsZero() {
		d.At = now
	}
	return Memory{Draft: d, ID: ident.New(), Actor: caller.Name, Run: journal.OriginOf(ctx).Run, CreatedAt: now}, budgets, err
}

// plan checks a memory only once it is known to be no retry, which must get its first result.
func (l *Loom) plan(ctx context.Context, caller grant.Holder, m Memory, budgets configs.Memory) func() (string, []store.Statement, error) {
	return func() (string, []store.Statement, error) {
		if err := m.checkWithin(budgets); err != nil {
			return "", nil, err
		}
		return m.ID, m.statements(ctx, caller, budgets, l.now()), nil
	}
}

// explain puts the failure of a write's guard in words.
func explain(err error, caller grant.Holder, m Memory, budgets configs.Memory) error {
	switch budget := m.Tier.budget(budgets); {
	case store.Tripped(err, "fits"):
		return fault.OverBudget.Errorf("cannot store %d bytes in the %s memory of %s: pinned entries leave no room in its "+
			"budget of %d bytes and %d entries; forget some, or raise memory.%[2]s", m.bytes(), m.Tier, m.Entity, budget.MaxBytes, budget.MaxCount)
	case store.Tripped(err, "replaceable"):
		return caller.Require(grant.MemoryPrivate, m.Entity)
	}
	return err
}

func (m Memory) checkWithin(budgets configs.Memory) error {
	return cmp.Or(m.check(m.CreatedAt), m.checkFits(m.Tier.budget(budgets), m.CreatedAt))
}

func (d Draft) check(now time.Time) error {
	errs := []error{
		d.Tier.check(),
		ident.CheckText("text", d.Text, maxText), ident.CheckText("key", d.Key, maxLabel),
		ident.CheckText("author", d.Author, maxLabel), ident.CheckText("conversation", d.Conversation, maxLabel),
	}
	for _, tag := range d.Tags {
		errs = append(errs, ident.CheckText("a tag", tag, maxLabel))
	}
	switch {
	case strings.TrimSpace(d.Text) == "":
		return fault.Invalid.Errorf("text is empty; give something to remember")
	case len(d.Tags) > maxTags:
		return fault.Invalid.Errorf("there are %d tags; the limit is %d", len(d.Tags), maxTags)
	case d.At.UTC().Year() < 1:
		return fault.Invalid.Errorf("at is before the year 1; give the time at which it happened")
	case d.At.After(now.Add(maxAhead)):
		return fault.Invalid.Errorf("at is more than a day in the future; give the time at which it happened")
	}
	return cmp.Or(errs...)
}

// bytes counts all the text that a writer controls, so that no field is a way around the budget.
func (d Draft) bytes() int64 {
	return int64(len(d.Text) + len(d.Key) + len(d.Author) + len(d.Conversation) + len(strings.Join(d.Tags, "")))
}

// checkFits refuses a draft that would not fit even in an empty tier.
func (d Draft) checkFits(b configs.Budget, now time.Time) error {
	switch {
	case d.bytes() > int64(b.MaxBytes):
		return fault.OverBudget.Errorf("cannot store %d bytes in the %s memory of %s: its whole budget is %d bytes; "+
			"shorten the memory, or raise memory.%[2]s.max_bytes", d.bytes(), d.Tier, d.Entity, b.MaxBytes)
	case !d.Pinned && d.At.Before(oldest(b, now)):
		return fault.OverBudget.Errorf("cannot store this in the %s memory of %s: it is already older than the budget of %s; "+
			"pin it, or raise memory.%[1]s.max_age", d.Tier, d.Entity, b.MaxAge)
	}
	return nil
}

func (m Memory) statements(ctx context.Context, caller grant.Holder, budgets configs.Memory, now time.Time) []store.Statement {
	d := m.Draft
	var statements []store.Statement
	if d.Key != "" && d.Tier != Episodic {
		const keyed = `FROM memories WHERE entity = ? AND tier = ? AND key = ? AND key != '' AND tier != 'episodic'`
		if !caller.Has(grant.MemoryPrivate, d.Entity) {
			statements = append(statements, store.Guard("replaceable", `NOT EXISTS (SELECT 1 `+keyed+` AND private)`, d.Entity, d.Tier, d.Key))
		}
		statements = append(statements, store.SQL(`DELETE `+keyed, d.Entity, d.Tier, d.Key))
	}
	return slices.Concat(statements, m.insert(ctx), m.makeRoom(ctx, budgets, now))
}

func (m Memory) insert(ctx context.Context) []store.Statement {
	return []store.Statement{
		store.SQL(`INSERT INTO memories (`+memoryColumns+`, bytes) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			m.ID, m.Entity, m.Tier, m.Text, m.Key, m.Author, m.Conversation, m.At, store.JSON(append([]string{}, m.Tags...)),
			m.Pinned, m.Private, m.Actor, m.Run, m.CreatedAt, m.bytes()),
		journal.New(ctx, event.MemoryWritten, m.Entity, change{m.ID, m.Tier, m.bytes()}).Statement(),
	}
}

// makeRoom brings the memory's tier within its budget, or else fails the batch.
func (m Memory) makeRoom(ctx context.Context, budgets configs.Memory, now time.Time) []store.Statement {
	budget := m.Tier.budget(budgets)
	return append(eviction{m.Entity, m.Tier, budgets, now, m.ID}.statements(ctx),
		store.Guard("fits", `(SELECT bytes <= ? AND count <= ? FROM memory_usage WHERE entity = ? AND tier = ?)`,
			budget.MaxBytes, budget.MaxCount, m.Entity, m.Tier))
}

// change is the data of an event about one memory.
type change struct {
	ID    string `json:"id"`
	Tier  Tier   `json:"tier"`
	Bytes int64  `json:"bytes"`
}

// Forget removes a memory, pinned or not.
func (l *Loom) Forget(ctx context.Context, caller grant.Holder, id string) error {
	m, err := l.find(ctx, caller, grant.MemoryWrite, id)
	if err != nil {
		return err
	}
	err = l.store.Commit(ctx,
		store.SQL(`DELETE FROM memories WHERE id = ?`, id), store.Changed("present"),
		journal.New(ctx, event.MemoryForgotten, m.Entity, change{id, m.Tier, m.bytes()}).Statement())
	if store.Tripped(err, "present") {
		return noMemory(id)
	}
	return err
}
