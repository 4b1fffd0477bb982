package loom

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// Trial is a budget to try. What it leaves at zero stays as it is.
type Trial struct {
	Entity string // empty: the whole store
	Shelf  Shelf  // empty: the whole entity
	Budget configs.Budget
	Limit  int // of the memories listed
}

// Loss is what a budget would take from one shelf.
type Loss struct {
	Entity       string
	Shelf        Shelf
	Count, Bytes int64
}

// DryRun returns what a budget would evict, by the SQL that would evict it, and the first to go of those that the caller may read.
func (l *Loom) DryRun(ctx context.Context, caller grant.Holder, t Trial) ([]Loss, []Memory, error) {
	seqs, err := l.trial(caller, t)
	if err != nil {
		return nil, nil, err
	}
	ctx = store.Patiently(ctx)
	going := store.SQL(`FROM (`).Join(seqs).Append(`) CROSS JOIN memories USING (seq)`)
	losses, err := store.Select(ctx, l.store, store.Current, store.SQL(`SELECT entity, shelf, count(*), sum(bytes)`).Join(going).Append(`GROUP BY 1, 2 ORDER BY 4 DESC, 1, 2`),
		func(s *Loss) []any { return []any{&s.Entity, &s.Shelf, &s.Count, &s.Bytes} })
	if err != nil {
		return nil, nil, err
	}
	visible := store.SQL(`state != 'evicted' AND (? OR NOT private)`, caller.Has(grant.MemoryPrivate, cmp.Or(t.Entity, grant.Everything)))
	first, err := store.Values[int64](ctx, l.store, store.Current,
		store.SQL(`SELECT seq`).Join(going).Append(`WHERE`).Join(visible).Append(`LIMIT ?`, store.Page{Limit: t.Limit}.Rows()))
	if err != nil {
		return nil, nil, err
	}
	memories, _, err := listing(visible).Pick(ctx, l.store, first)
	return losses, l.presented(memories), err
}

// trial selects the seqs that a budget would evict.
func (l *Loom) trial(caller grant.Holder, t Trial) (seqs store.Statement, err error) {
	r := room{entity: t.Entity, now: l.now(), step: unlimited}
	if t.Entity == "" {
		err = cmp.Or(caller.Require(grant.MemoryRead, grant.Everything), caller.Require(grant.SpaceRead, grant.Everything))
	} else {
		r.budgets, err = l.budgets(caller, grant.MemoryRead, t.Entity)
	}
	switch whole := t.Shelf == ""; {
	case err != nil:
		return seqs, err
	case t.Budget == configs.Budget{}:
		return seqs, fault.Invalid.Errorf("there is no budget to try; give max_bytes, max_count or max_age")
	case whole && (t.Budget.MaxCount != 0 || t.Budget.MaxAge != 0) || !whole && t.Entity == "":
		return seqs, fault.Invalid.Errorf("a whole entity and the whole store have only max_bytes; name an entity and a tier for the others")
	case t.Entity == "":
		return r.walk(storeTotal(t.Budget.MaxBytes).owed(""), time.Time{}), nil
	case whole:
		return r.walk(entityTotal(t.Entity, t.Budget.MaxBytes).owed(""), time.Time{}), nil
	case t.Shelf != History && !slices.Contains(tiers(), Tier(t.Shelf)):
		return seqs, Tier(t.Shelf).check()
	}
	b := t.Shelf.budget(r.budgets)
	b = configs.Budget{MaxBytes: cmp.Or(t.Budget.MaxBytes, b.MaxBytes), MaxCount: cmp.Or(t.Budget.MaxCount, b.MaxCount), MaxAge: cmp.Or(t.Budget.MaxAge, b.MaxAge)}
	// What has expired goes first, and pays part of what is owed.
	expired := r.expired(t.Shelf, b)
	rest := store.SQL(`SELECT entity, shelf, bytes - paid AS bytes, count - gone AS count FROM (`).Join(r.owed(t.Shelf, b)).
		Append(`), (SELECT total(bytes) AS paid, count(*) AS gone FROM (`).Join(expired).Append(`) CROSS JOIN memories USING (seq))`)
	return store.SQL(`SELECT seq FROM (`).Join(expired).Append(`) UNION ALL SELECT seq FROM (`).Join(r.walk(rest, oldest(b, r.now))).Append(`)`), nil
}
