package loom

import (
	"cmp"
	"context"
	"slices"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Removal counts what was taken out of memory.
type Removal struct {
	Removed  int64 // what was named, with its earlier versions
	Derived  int64 // what cites that
	Withheld int64 // what stays, because the caller may not remove it
	Lost     int64 // evicted episodes whose only record was a model's summary that went
}

// derivation selects the seq of each memory that has one of some ids, or cites one, however indirectly.
// An id need not be there any more. derived is 0 for those that were named.
func derivation(ids store.Statement) store.Statement {
	return store.SQL(`WITH RECURSIVE cited (id, derived) AS (SELECT *, 0 FROM (`).Join(ids).Append(`)
		UNION SELECT m.id, 1 FROM cited CROSS JOIN memory_sources s ON s.source = cited.id CROSS JOIN memories m USING (seq))
		SELECT seq, min(derived) AS derived FROM cited CROSS JOIN memories USING (id) GROUP BY seq`)
}

// doomed is a memory that is to be removed.
type doomed struct {
	id, entity string
	derived    bool
	remnant    *remnant // of a summary that goes for some of its episodes
}

// sentence is what a removal comes to, as things stand.
type sentence struct {
	Removal
	list []doomed // newest first
}

// doom returns the memories with some ids and what derives from them, as far as the caller may remove them. A private memory
// goes with an open one that it cites, or it would keep the text. If run is given, the ids include some that only derive from its own.
func (l *Loom) doom(ctx context.Context, caller grant.Holder, ids store.Statement, run string) (s sentence, err error) {
	ctx = store.Patiently(ctx)
	all, err := store.Select(ctx, l.store, store.Current,
		store.SQL(`SELECT id, entity, derived OR run != coalesce(nullif(?, ''), run) FROM (`, run).Join(derivation(ids)).Append(`) CROSS JOIN memories USING (seq) ORDER BY seq DESC`),
		func(d *doomed) []any { return []any{&d.id, &d.entity, &d.derived} })
	leaving, idsErr := store.Values[string](ctx, l.store, store.Current, ids)
	var derived []string
	for _, d := range all {
		switch leaving = append(leaving, d.id); {
		case require(caller, grant.MemoryWrite, d.entity) != nil:
			s.Withheld++
			continue
		case d.derived:
			s.Derived, derived = s.Derived+1, append(derived, d.id)
		default:
			s.Removed++
		}
		s.list = append(s.list, d)
	}
	if err = cmp.Or(err, idsErr); err != nil || derived == nil {
		return s, err
	}
	if run != "" {
		leaving = append(leaving, runSource(run))
	}
	remnants, err := l.remnants(ctx, store.Among("id", derived), setOf(leaving))
	for _, r := range remnants {
		if s.list[slices.IndexFunc(s.list, func(d doomed) bool { return d.id == r.of.ID })].remnant = &r; !r.divisible() {
			s.Lost += int64(len(r.episodes))
		}
	}
	return s, err
}

// removal is one way of removing memories.
type removal struct {
	event          event.Type
	field, subject string // of the event's data
	restore        bool   // what they superseded becomes current again
}

// remove takes memories out in steps. What derives from one is newer and goes first, so that a removal which
// is cut short can be repeated. Each step looks for derivations again, since a summary may have been written meanwhile.
// It trips the guard raced if something derived has gone: another removal may have salvaged the lines that this one is after,
// or have wanted some that this one would salvage.
func (l *Loom) remove(ctx context.Context, r removal, list []doomed) error {
	for step := range slices.Chunk(list, evictStep) {
		var ids, entities, derived []string
		var guards, salvaged []store.Statement
		for _, d := range step {
			if d.derived {
				derived = append(derived, d.id)
			}
			if ids, entities = append(ids, d.id), union(entities, []string{d.entity}); d.remnant == nil {
				continue
			}
			if m, worth := l.salvage(*d.remnant); worth { // it is smaller than what it replaces, and so needs no room
				guards, salvaged = append(guards, d.remnant.of.stillCurrent(raced)), append(salvaged, m.insert()...)
			}
		}
		guards = append(guards, store.GuardThat(raced, store.SQL(`(SELECT count(*) FROM memories WHERE`).Join(store.Among("id", derived)).Append(`) = ?`, len(derived))))
		statements := slices.Concat(guards, r.statements(ctx, ids, entities), salvaged)
		for _, entity := range entities {
			if room, unknown := l.room(entity); unknown == nil && r.restore {
				evictions, _ := room.evict(ctx, shelves())
				statements = append(statements, evictions...)
			}
		}
		if err := l.store.Commit(ctx, statements...); err != nil {
			return err
		}
	}
	if len(list) > 0 && !ident.IsSelfCheck(list[0].entity) {
		l.store.Scrub(ctx)
	}
	return nil
}

// overwrite has rqlite's nodes zero what they delete, as the embedded engine always does.
func overwrite() store.Statement { return store.SQL(`PRAGMA secure_delete = ON`) }

func (r removal) statements(ctx context.Context, ids, entities []string) []store.Statement {
	var restore store.Statement
	if r.restore { // unless another entry has taken the key since
		restore = store.SQL(`UPDATE OR IGNORE memories SET state = 'current', current_until = NULL, condensed = 0 WHERE seq IN (
			SELECT (SELECT max(seq) FROM memories WHERE (id = l.line OR first_version = l.line AND first_version != '') AND +entity = l.entity AND state = 'superseded')
			FROM memory_leaving l WHERE shelf NOT IN ('history', 'proposed'))`)
	}
	return []store.Statement{
		overwrite(),
		store.SQL(`INSERT INTO memory_leaving SELECT seq, id, entity, shelf, iif(first_version = '', id, first_version), bytes, private FROM (`).
			Join(derivation(store.SQL(`SELECT value FROM json_each(?)`, store.JSON(ids)))).Append(`) CROSS JOIN memories USING (seq) WHERE`).Join(store.Among("+entity", entities)),
		uncondense(store.SQL(`seq IN (SELECT seq FROM memory_leaving WHERE shelf = 'summary' AND id != ?)`, r.subject)),
		store.SQL(`DELETE FROM memories WHERE seq IN (SELECT seq FROM memory_leaving)`),
		restore,
		journal.New(ctx, r.event, "", nil).Each(store.SQL(`SELECT entity, json_object(?, ?, 'count', count(*), 'bytes', sum(bytes),
			'private', json(iif(max(private), 'true', 'false'))) AS data FROM memory_leaving GROUP BY entity`, r.field, r.subject)),
		store.SQL(`DELETE FROM memory_leaving WHERE true`),
	}
}

// Forget removes a memory and what derives from it. A current one takes its history along. One that has
// been evicted can still be forgotten while a summary cites it.
func (l *Loom) Forget(ctx context.Context, caller grant.Holder, id string) (Removal, error) {
	m, found, err := l.first(ctx, store.SQL(`id = ?`, id))
	ids := store.SQL(`SELECT ?`, id)
	if found && (m.State == Current || m.State == Evicted) {
		ids = m.lineIDs()
	} else if !found && err == nil {
		m, found, err = l.first(ctx, store.SQL(`seq IN (SELECT seq FROM memory_sources WHERE source = ?) AND tier = 'summary'`, id))
	}
	if err != nil {
		return Removal{}, err
	} else if !found {
		return Removal{}, noMemory(id)
	}
	if err := requireFor(caller, grant.MemoryWrite, m.Entity, m.Private); err != nil {
		return Removal{}, err
	}
	s, err := l.doom(ctx, caller, ids, "")
	if err == nil && !ident.IsSelfCheck(m.Entity) {
		subjects := []string{id}
		for _, d := range s.list {
			subjects = append(subjects, d.id)
		}
		err = l.store.CommitRepeatable(ctx, l.bury(subjects...))
	}
	if err != nil {
		return Removal{}, err
	}
	if err = l.remove(ctx, removal{event: event.MemoryForgotten, field: "id", subject: id}, s.list); store.Tripped(err, raced) {
		return l.Forget(ctx, caller, id)
	}
	return s.Removal, err
}
