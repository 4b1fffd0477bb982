package loom

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	maxImports  = 4 // at once, on one host
	maxImported = 4_000_000
	maxProblems = 100
	maxUsesEver = 1 << 40
	// One batch takes up to this many memories, or this many bytes.
	importBatch = 100
	importBytes = 256 << 10
)

// Line is a memory to import, or why a line is not one.
type Line struct {
	Number int
	Memory Memory
	Err    error
}

// Imported is the outcome of an import.
type Imported struct {
	Added, Known, Redacted, Refused int
	Evicted                         int64
	Problems                        []Line // the first that were refused
}

// importer gives each memory an id that the same line would get again, and so can tell what it has stored before.
type importer struct {
	*Loom
	caller grant.Holder
	entity string
	seen   map[ulid.ULID]int32 // how often each id has been made
	batch  []importing
	bytes  int64
	Imported
}

type importing struct {
	write
	line int
	open string // the id that it would have had, had it been imported as not private
}

// Import stores the memories that are not there yet. A line that is refused stops no other. lines ends with an error if it breaks off.
func (l *Loom) Import(ctx context.Context, caller grant.Holder, entity string, lines iter.Seq2[Line, error]) (Imported, error) {
	if _, err := l.budgets(caller, grant.MemoryWrite, entity); err != nil {
		return Imported{}, err
	}
	select {
	case l.importing <- struct{}{}:
		defer func() { <-l.importing }()
	default:
		return Imported{}, fault.Busy.Errorf("this host has %d imports under way, which is the limit; retry when one is done", maxImports)
	}
	evictions := store.SQL(`SELECT sum(evicted) FROM memory_usage WHERE entity = ? AND shelf != 'backlog'`, entity)
	before, err := store.Value[int64](ctx, l.store, store.Current, evictions)
	if err != nil {
		return Imported{}, err
	}
	im := &importer{Loom: l, caller: caller, entity: entity, seen: map[ulid.ULID]int32{}}
	if err := im.read(store.Patiently(ctx), lines); err != nil {
		return Imported{}, fmt.Errorf("the import stopped after adding %d; run it again for the rest: %w", im.Added, err)
	}
	after, err := store.Value[int64](ctx, l.store, store.Current, evictions)
	im.Evicted = max(0, after-before)
	slices.SortFunc(im.Problems, func(a, b Line) int { return cmp.Compare(a.Number, b.Number) })
	return im.Imported, err
}

func (im *importer) read(ctx context.Context, lines iter.Seq2[Line, error]) error {
	for line, err := range lines {
		if err == nil && im.Added+im.Known+im.Refused+len(im.batch) >= maxImported {
			err = fault.TooLarge.Errorf("an import takes at most %d lines; split the file", maxImported)
		}
		if err != nil {
			return cmp.Or(im.flush(ctx), err)
		}
		var w importing
		if line.Err == nil {
			w, line.Err = im.prepare(ctx, line.Memory)
		}
		if line.Err != nil {
			im.refuse(line.Number, line.Err)
			continue
		}
		w.line = line.Number
		if im.batch, im.bytes = append(im.batch, w), im.bytes+w.bytes(); len(im.batch) == importBatch || im.bytes >= importBytes {
			if err := im.flush(ctx); err != nil {
				return err
			}
		}
	}
	return im.flush(ctx)
}

func (im *importer) refuse(line int, err error) {
	if im.Refused++; len(im.Problems) < maxProblems {
		im.Problems = append(im.Problems, Line{Number: line, Err: err})
	}
}

// prepare returns the write of a line. Only an owner is believed about who wrote it.
func (im *importer) prepare(ctx context.Context, given Memory) (w importing, err error) {
	d := given.Draft
	d.Entity, d.Expect = im.entity, ""
	if w.write, err = im.accept(ctx, im.caller, d); err != nil {
		return w, err
	}
	now := w.CreatedAt
	if im.caller.Role == grant.Owner && given.Actor != "" {
		w.Actor, w.Run = given.Actor, given.Run
	}
	w.State, w.CreatedAt = cmp.Or(given.State, Current), cmp.Or(given.CreatedAt, now)
	w.CurrentFrom, w.CurrentUntil, w.Uses, w.UsedAt, w.Condensed = given.CurrentFrom, given.CurrentUntil, given.Uses, given.UsedAt, given.Condensed
	if w.State == Current {
		w.CurrentFrom = cmp.Or(w.CurrentFrom, w.CreatedAt)
	}
	w.open = im.identify(&w.Memory, given)
	w.Draft = w.completed(w.CreatedAt)
	return w, cmp.Or(w.check(now), w.checkImported(now), checkOrigins(w.Origins), w.checkFits(w.budgets, now))
}

func (m Memory) checkImported(now time.Time) error {
	switch {
	case !slices.Contains([]State{Current, Superseded, Proposed, Rejected, Evicted}, m.State):
		return fault.Invalid.Errorf("%.40q is not a state; leave it out, or use one of an export", m.State)
	case m.State == Evicted && (m.Tier != Episodic || m.Condensed) || (m.State == Proposed || m.State == Rejected) && (m.Tier != Semantic || m.Key != ""):
		return fault.Invalid.Errorf("this memory cannot be %s; leave the state out", m.State)
	case m.CurrentUntil.IsZero() == (m.State == Superseded):
		return fault.Invalid.Errorf("current_until goes with the state superseded; give both or neither")
	case m.Uses < 0 || m.Uses > maxUsesEver:
		return fault.Invalid.Errorf("uses is %d; give a count", m.Uses)
	}
	return cmp.Or(checkTime("created_at", m.CreatedAt, now), checkTime("used_at", m.UsedAt, now), checkTime("current_from", m.CurrentFrom, now),
		checkTime("current_until", m.CurrentUntil, now), ident.CheckText("actor", m.Actor, maxLabel), ident.CheckText("run", m.Run, maxLabel))
}

func (im *importer) flush(ctx context.Context) error {
	batch := im.batch
	im.batch, im.bytes = nil, 0
	return im.commitAll(ctx, batch)
}

// commitAll stores some memories in one batch. If one of them is refused, it looks for that one by halves.
func (im *importer) commitAll(ctx context.Context, batch []importing) error {
	if len(batch) == 0 {
		return nil
	}
	added, err := change(ctx, im.Loom, im.entity, store.Operation{}, false, func(room room) ([]importing, []store.Statement, error) {
		fresh, statements, err := im.fresh(ctx, batch)
		if len(fresh) == 0 {
			return nil, nil, err
		}
		memories := make([]Memory, len(fresh))
		for i, w := range fresh {
			memories[i], statements = w.Memory, append(append(statements, w.insert()...), w.keepsPrivate(w.Memory), w.retireEarlier())
		}
		return fresh, append(append(statements, journal.New(ctx, event.MemoryImported, im.entity, struct {
			Count int `json:"count"`
		}{len(fresh)}).Statement()), room.after(ctx, memories...)...), err
	})
	switch {
	case err == nil:
		im.Added, im.Known = im.Added+len(added), im.Known+len(batch)-len(added)
		for _, w := range added {
			im.Redacted += w.redacted
		}
	case !store.Tripped(err, "public") && fault.KindOf(err) != fault.OverBudget && fault.KindOf(err) != fault.Conflict:
		return err
	case len(batch) == 1:
		im.refuse(batch[0].line, batch[0].explain(err))
	default:
		if err := im.commitAll(ctx, batch[:len(batch)/2]); err != nil {
			return err
		}
		return im.commitAll(ctx, batch[len(batch)/2:])
	}
	return nil
}
