package loom

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
)

// What an import has stored before is told by id, and by what the store has moved on from.

// identify gives m its id. An entity's own export keeps its ids. Other ids are made from the line's
// id or else its content, and what refers to them follows. For a private line of the second kind, it returns the id of its open twin.
func (im *importer) identify(m *Memory, given Memory) (open string) {
	made := func(parts ...string) ulid.ULID {
		sum := sha256.Sum256([]byte(im.entity + "\x00" + strings.Join(parts, "\x00")))
		return ulid.ULID(sum[:16])
	}
	own := func(id string) string {
		if parsed, err := ulid.ParseStrict(id); id == "" || err == nil && parsed.String() == id && given.Entity == im.entity {
			return id
		}
		return made(given.Entity, id).String()
	}
	m.Origins = map[string]Origin{}
	for i, source := range m.Sources {
		if im.seen[made(given.Entity, source)] > 0 || m.Tier == Summary { // whose episodes are its entity's, even if they are gone
			m.Sources[i] = own(source)
		}
		if o, ok := given.Origins[source]; ok {
			m.Origins[m.Sources[i]] = Origin{own(o.FirstVersion), o.Run}
		}
	}
	if m.ID, m.Supersedes, m.FirstVersion = own(given.ID), own(given.Supersedes), own(given.FirstVersion); given.ID != "" {
		if m.ID == given.ID || given.Entity != "" {
			im.seen[made(given.Entity, given.ID)]++
			return ""
		}
	}
	// An id from elsewhere may be only a row's number, which the next file has too. And a conversation can have the same turn twice.
	content := func(private bool) ulid.ULID {
		return made(given.ID, string(cmp.Or(m.Tier, Episodic)), m.Key, m.Text, m.Author, m.Conversation, m.At.UTC().String(), fmt.Sprint(private))
	}
	im.seen[content(m.Private)]++
	turn := fmt.Sprint(im.seen[content(m.Private)])
	if m.ID, m.Supersedes, m.FirstVersion = made(content(m.Private).String(), turn).String(), "", ""; !m.Private || im.seen[content(false)] > 0 {
		return ""
	}
	return made(content(false).String(), turn).String()
}

// outdated returns the places of the lines that the store has moved on from: a version that is older than the
// current one of its line or its key, and an episode that has been condensed and evicted.
func (im *importer) outdated(ctx context.Context, batch []importing) ([]int, error) {
	type line struct {
		ID, First, Key string
		Tier           Tier
		Made           int64 // zero unless it would be current
	}
	lines := make([]line, len(batch))
	for i, w := range batch {
		if lines[i] = (line{w.ID, cmp.Or(w.FirstVersion, w.ID), w.Key, w.Tier, 0}); w.State == Current {
			lines[i].Made = w.CreatedAt.UnixMilli()
		}
	}
	return store.Values[int](ctx, im.store, store.Current, store.SQL(`SELECT l.key FROM json_each(?) l WHERE value ->> 'Made' AND (
		EXISTS (SELECT 1 FROM memories WHERE first_version = value ->> 'First' AND first_version != '' AND +entity = ? AND state = 'current' AND created_at > value ->> 'Made')
		OR EXISTS (SELECT 1 FROM memories m WHERE entity = ? AND tier = value ->> 'Tier' AND m.key = value ->> 'Key' AND `+holdsKey+` AND created_at > value ->> 'Made')
		OR EXISTS (SELECT 1 FROM memory_sources CROSS JOIN memories USING (seq) WHERE source = value ->> 'ID' AND +entity = ? AND +shelf = 'summary'))`,
		store.JSON(lines), im.entity, im.entity, im.entity))
}

// retireEarlier supersedes any other version of the memory that is still current, as one from an older export is.
func (m Memory) retireEarlier() store.Statement {
	if m.State != Current || m.FirstVersion == "" {
		return store.Statement{}
	}
	return store.SQL(`UPDATE memories SET state = 'superseded', current_until = ? WHERE +state = 'current' AND id != ? AND seq IN (`, m.CurrentFrom, m.ID).Join(m.versions("seq")).Append(`)`)
}

// fresh returns the memories that the store has neither by id nor as the same fact, and the guards that this is still so.
func (im *importer) fresh(ctx context.Context, batch []importing) (fresh []importing, guards []store.Statement, err error) {
	var ids, digests []string
	for _, w := range batch {
		ids, digests = append(ids, w.ID, w.open), append(digests, w.digest())
	}
	type stored struct {
		id, entity, digest, key string
		private                 bool
	}
	rows := store.SQL(`FROM memories WHERE seq IN (SELECT seq FROM memories WHERE`).Join(store.Among("id", ids)).
		Append(`UNION SELECT seq FROM memories INDEXED BY memories_by_digest WHERE entity = ? AND state = 'current' AND digest != '' AND`, im.entity).
		Join(store.Among("digest", digests)).Append(`)`)
	there, err := store.Select(ctx, im.store, store.Current, store.SQL(`SELECT id, entity, iif(state = 'current', digest, ''), key, private`).Join(rows),
		func(s *stored) []any { return []any{&s.id, &s.entity, &s.digest, &s.key, &s.private} })
	guards = append(guards, store.GuardThat(raced, store.SQL(`(SELECT count(*) = ?`, len(there)).Join(rows).Append(`)`)))
	outdated, outdatedErr := im.outdated(ctx, batch)
	if err = cmp.Or(err, outdatedErr); err != nil {
		return nil, nil, err
	}
	for i, w := range batch {
		digest := digests[i]
		if w.State != Current {
			digest = ""
		}
		switch j := slices.IndexFunc(there, func(s stored) bool {
			return s.id == w.ID || digest != "" && s.digest == digest && s.private == w.Private && (w.Key == "" || s.key == w.Key)
		}); {
		case j < 0 && slices.ContainsFunc(there, func(s stored) bool { return s.id == w.open && !s.private }):
			return nil, nil, fault.Conflict.Errorf(`this was imported before as not private, and would stay open; hide it with "rigctl memory correct %s --private"`, w.open)
		case j < 0 && (slices.Contains(outdated, i) || slices.ContainsFunc(there, func(s stored) bool { return s.id == w.open })):
		case j < 0:
			fresh, there = append(fresh, w), append(there, stored{w.ID, w.Entity, digest, w.Key, w.Private})
		case there[j].entity != im.entity:
			return nil, nil, fault.Conflict.Errorf("another entity has a memory with this id; leave the id out")
		}
	}
	return fresh, guards, err
}
