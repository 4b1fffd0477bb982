package loom

import (
	"cmp"
	"context"
	"strings"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// order is a removal as it was first asked for, so that a retry takes nothing that was written since.
type order struct {
	Removal
	UpTo int64
}

func (l *Loom) lastSeq(ctx context.Context) (int64, error) {
	return store.Value[int64](ctx, l.store, store.Current, store.SQL(`SELECT max(seq) FROM memories`))
}

// Undo removes all that a run has written, and brings back what that superseded.
func (l *Loom) Undo(ctx context.Context, caller grant.Holder, run string, dryRun bool) (Removal, error) {
	if strings.TrimSpace(run) == "" || ident.CheckText("run", run, maxLabel) != nil {
		return Removal{}, fault.Invalid.Errorf("run is not the id of a run; take it from a memory, or from the entity's runs")
	} else if caller.Role != grant.Entity && !caller.Has(grant.MemoryWrite, grant.Everything) {
		return Removal{}, caller.Require(grant.MemoryWrite, grant.Everything)
	}
	o, err := store.Once(ctx, l.store, func() (o order, statements []store.Statement, err error) {
		if o.UpTo, err = l.lastSeq(ctx); err != nil {
			return o, nil, err
		}
		s, err := l.doomRun(ctx, caller, run, o.UpTo)
		o.Removal = s.Removal
		// What waits in a spool may be private, or another's, so it is dropped only on the word of a person.
		if !dryRun && caller.Role != grant.Entity {
			statements = append(statements, l.bury(runSubject(run)))
		}
		return o, statements, err
	})
	if err != nil || dryRun {
		return o.Removal, err
	}
	for {
		s, err := l.doomRun(ctx, caller, run, o.UpTo)
		if err != nil {
			return Removal{}, err
		} else if err := l.remove(ctx, removal{event.MemoryUndone, "run", run, true}, s.list); !store.Tripped(err, raced) {
			return o.Removal, err
		}
	}
}

func (l *Loom) doomRun(ctx context.Context, caller grant.Holder, run string, upTo int64) (sentence, error) {
	type part struct {
		entity  string
		private bool
		count   int64
	}
	// What cites the run's memories is found by its origins, since they may have been evicted.
	written := store.SQL(`FROM memories WHERE seq IN (SELECT seq FROM memories WHERE run = ? AND run != '' AND seq <= ?
		UNION SELECT seq FROM memory_sources WHERE source = ?)`, run, upTo, runSource(run))
	parts, err := store.Select(store.Patiently(ctx), l.store, store.Current, store.SQL(`SELECT entity, private, sum(run = ?)`, run).Join(written).Append(`GROUP BY 1, 2`),
		func(p *part) []any { return []any{&p.entity, &p.private, &p.count} })
	var open, private []string
	var withheld int64
	var refusal error
	for _, p := range parts {
		if err := requireFor(caller, grant.MemoryWrite, p.entity, p.private); err != nil {
			withheld, refusal = withheld+p.count, err
		} else if p.private {
			private = append(private, p.entity)
		} else {
			open = append(open, p.entity)
		}
	}
	if err != nil || open == nil && private == nil {
		return sentence{}, cmp.Or(err, refusal)
	}
	s, err := l.doom(ctx, caller, store.SQL(`SELECT id`).Join(written).
		Append(`AND iif(private,`).Join(store.Among("entity", private)).Append(`,`).Join(store.Among("entity", open)).Append(`)`), run)
	s.Withheld += withheld
	return s, err
}

// Erase removes every memory of an entity, declared or not, and its counts.
func (l *Loom) Erase(ctx context.Context, caller grant.Holder, entity string) (Removal, error) {
	if err := requireFor(caller, grant.MemoryWrite, entity, true); err != nil {
		return Removal{}, err
	}
	o, err := store.Once(ctx, l.store, func() (o order, _ []store.Statement, err error) {
		if o.Removed, err = l.holds(ctx, entity); err == nil {
			o.UpTo, err = l.lastSeq(ctx)
		}
		return o, []store.Statement{l.bury(entitySubject(entity)), journal.New(ctx, event.MemoryErased, entity, struct {
			Count int64 `json:"count"`
		}{o.Removed}).Statement()}, err
	})
	if err == nil {
		err = l.store.Commit(ctx, overwrite())
	}
	if err == nil {
		err = l.store.PruneBy(ctx, evictStep, "memories", `entity = ? AND +seq <= ?`, entity, o.UpTo)
	}
	if err != nil {
		return Removal{}, err
	}
	defer l.store.Scrub(ctx)
	l.meanings.drop(entity)
	return o.Removal, l.store.CommitRepeatable(ctx, store.SQL(`DELETE FROM memory_usage WHERE entity = ? AND count = 0`, entity))
}

// holds counts the memories of an entity. It is an error if there are none and it is not declared either.
func (l *Loom) holds(ctx context.Context, entity string) (int64, error) {
	n, err := store.Value[int64](ctx, l.store, store.Current, store.SQL(`SELECT sum(count) FROM memory_usage WHERE entity = ?`, entity))
	if n == 0 && err == nil {
		_, err = l.directory.Memory(entity)
	}
	return n, err
}
