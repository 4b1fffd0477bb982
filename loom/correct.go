package loom

import (
	"cmp"
	"context"
	"slices"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom/internal/words"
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
	w.Origins = former.Origins
	if w.Supersedes, w.Uses, w.Condensed = id, former.Uses, former.Condensed && w.Text == former.Text; w.Tier != Episodic && w.Tier != Summary {
		w.At = w.CreatedAt // an episode keeps its place in time, and other entries are as new as their last version
	}
	stored, err := change(ctx, l, w.Entity, op, false, func(room room) (Stored, []store.Statement, error) {
		m, err := w.checked()
		statements := append([]store.Statement{former.stillCurrent("current")}, w.add(ctx, m)...)
		if m.Tier == Semantic && m.Key == "" && m.digest() != former.digest() {
			statements = slices.Insert(statements, 1, noTwin("distinct", caller, m))
		}
		stored, added := Stored{ID: m.ID, Redacted: w.redacted}, []Memory{}
		if m.Tier == Episodic && m.Text != former.Text && err == nil {
			var more []store.Statement
			added, more, err = l.outdateSummaries(ctx, former, m)
			statements = append(statements, more...)
		}
		if m.Private && !former.Private && err == nil {
			open := store.SQL(`NOT private AND seq IN (SELECT seq FROM (`).Join(derivation(former.lineIDs())).Append(`))`)
			statements = append(statements, store.SQL(`UPDATE memories SET private = 1 WHERE +entity = ? AND`, m.Entity).Join(open))
			stored.Exposed, err = store.Value[int](ctx, l.store, store.Current, store.SQL(`SELECT count(*) FROM memories WHERE +entity != ? AND`, m.Entity).Join(open))
		}
		return stored, append(statements, room.after(ctx, append(added, m)...)...), err
	})
	switch {
	case store.Tripped(err, "current"):
		err = fault.Conflict.Errorf("memory %s is not current, so it cannot be corrected; see its history for the version that is", id)
	case store.Tripped(err, "distinct"):
		err = fault.Conflict.Errorf("another fact says that already; forget %s in place of correcting it", id)
	}
	return stored, w.explain(err)
}

// outdateSummaries retires the summaries of an episode that next corrects, and has their episodes condensed again. What one
// says of episodes that were evicted goes on in a new summary: their own lines, or else its whole text with the correction.
func (l *Loom) outdateSummaries(ctx context.Context, former, next Memory) (added []Memory, statements []store.Statement, err error) {
	const maxQuoted = 500
	summaries := store.SQL(`+shelf = 'summary' AND +entity = ? AND seq IN (SELECT seq FROM memory_sources WHERE source IN (`, former.Entity).Join(former.lineIDs()).Append(`))`)
	remnants, err := l.remnants(ctx, summaries, setOf(append(former.line(), former.ID)))
	statements = []store.Statement{uncondense(summaries), store.SQL(`UPDATE memories SET state = 'superseded', current_until = ? WHERE`, next.CurrentFrom).Join(summaries)}
	for _, r := range remnants {
		m, worth := l.salvage(r)
		if !r.divisible() {
			m.Text, m.Tags, m.Sources, m.Supersedes = r.of.Text+"\nCorrected since: "+words.Head(next.Text, maxQuoted), r.of.Tags, r.of.Sources, r.of.ID
			m.Private, worth = m.Private || next.Private, len(r.episodes) > 0
		}
		if statements = slices.Insert(statements, 0, r.of.stillCurrent(raced)); worth {
			added, statements = append(added, m), append(statements, m.insert()...)
		}
	}
	return added, statements, err
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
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
