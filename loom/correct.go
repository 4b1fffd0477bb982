package loom

import (
	"cmp"
	"context"
	"slices"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// Correction is a new version of a memory. What it leaves at zero stays as it was.
type Correction struct {
	Text, Author           string
	Tags, Sources          *[]string
	Importance, Confidence *float64
	Pinned                 *bool
	Private                bool // its history and what cites it become private too
}

func (c Correction) applied(d Draft) Draft {
	d.Text, d.Author, d.Private = cmp.Or(c.Text, d.Text), cmp.Or(c.Author, d.Author), d.Private || c.Private
	d.Tags, d.Sources, d.Pinned = *cmp.Or(c.Tags, &d.Tags), *cmp.Or(c.Sources, &d.Sources), *cmp.Or(c.Pinned, &d.Pinned)
	d.Importance, d.Confidence = cmp.Or(c.Importance, d.Importance), cmp.Or(c.Confidence, d.Confidence)
	return d
}

// Correct supersedes a memory, if it is still current.
func (l *Loom) Correct(ctx context.Context, caller grant.Holder, id string, c Correction) (Stored, error) {
	op, keyed := store.OperationOf(ctx)
	if keyed { // the first attempt has superseded the memory, and that may be gone by now
		if first, found, err := store.Replay[Stored](ctx, l.store, op); found || err != nil {
			return first, err
		}
	}
	former, err := l.find(ctx, caller, grant.MemoryWrite, id)
	if err != nil {
		return Stored{}, err
	} else if c == (Correction{}) {
		return Stored{}, fault.Invalid.Errorf("the correction changes nothing; give a text, or another field")
	}
	w, err := l.accept(ctx, caller, c.applied(l.present(former).Draft))
	if err != nil {
		return Stored{}, err
	}
	if w.Supersedes, w.Uses, w.Condensed = id, former.Uses, former.Condensed && w.Text == former.Text; w.Tier != Episodic && w.Tier != Summary {
		w.At = w.CreatedAt // an episode keeps its place in time, and other entries are as new as their last version
	}
	stored, err := change(ctx, l, w.Entity, op, false, func(room room) (Stored, []store.Statement, error) {
		m, err := w.checked()
		statements := append([]store.Statement{former.stillCurrent("current")}, w.add(ctx, m)...)
		if m.Tier == Semantic && m.Key == "" && m.digest() != former.digest() {
			statements = slices.Insert(statements, 1, noTwin("distinct", caller, m))
		}
		if m.Tier == Episodic && m.Text != former.Text {
			statements = append(statements, former.outdateSummaries(m)...)
		}
		if m.Private && !former.Private {
			statements = append(statements, store.SQL(`UPDATE memories SET private = 1 WHERE NOT private AND +entity = ? AND seq IN (SELECT seq FROM (`, m.Entity).
				Join(derivation(former.versions("id"))).Append(`))`))
		}
		return Stored{ID: m.ID, Redacted: w.redacted}, append(statements, room.after(ctx, m)...), err
	})
	switch {
	case store.Tripped(err, "current"):
		err = fault.Conflict.Errorf("memory %s is not current, so it cannot be corrected; see its history for the version that is", id)
	case store.Tripped(err, "distinct"):
		err = fault.Conflict.Errorf("another fact says that already; forget %s in place of correcting it", id)
	}
	return stored, w.explain(err)
}

// outdateSummaries retires the summaries of an episode that next corrects, and has their episodes condensed again.
func (m Memory) outdateSummaries(next Memory) []store.Statement {
	summaries := store.SQL(`shelf = 'summary' AND +entity = ? AND seq IN (SELECT seq FROM memory_sources WHERE source IN (`, m.Entity).Join(m.versions("id")).Append(`))`)
	return []store.Statement{
		uncondense(summaries),
		store.SQL(`UPDATE memories SET state = 'superseded', current_until = ? WHERE`, next.CurrentFrom).Join(summaries),
	}
}

// uncondense has the episodes that some summaries cite condensed again, as far as they are still there.
func uncondense(summaries store.Statement) store.Statement {
	return store.SQL(`UPDATE memories SET condensed = 0 WHERE id IN (SELECT value FROM (SELECT sources FROM memories WHERE`).
		Join(summaries).Append(`), json_each(sources))`)
}

// versions selects a column of each version of the memory that is kept.
func (m Memory) versions(column string) store.Statement {
	first := cmp.Or(m.FirstVersion, m.ID)
	return store.SQL(`SELECT `+column+` FROM memories WHERE (id = ? OR first_version = ? AND first_version != '') AND +entity = ?`, first, first, m.Entity)
}

// History returns a page of a memory's versions, newest first, and the cursor of the next.
func (l *Loom) History(ctx context.Context, caller grant.Holder, id string, page store.Page) ([]Memory, string, error) {
	m, err := l.find(ctx, caller, grant.MemoryRead, id)
	if err != nil {
		return nil, "", err
	}
	page.Newest = true
	versions, next, err := listing(store.SQL(`seq IN (`).Join(m.versions("seq")).
		Append(`) AND state != 'evicted' AND (? OR NOT private)`, caller.Has(grant.MemoryPrivate, m.Entity))).Page(ctx, l.store, page)
	return l.presented(versions), next, err
}
