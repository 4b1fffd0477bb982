package loom

import (
	"context"
	"strings"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom/internal/rank"
)

// privacy is SQL for whether the memory is private, by its own word or by a source. Of an episode that was evicted, its summary tells.
func (m Memory) privacy() store.Statement {
	if m.Private || len(m.Sources) == 0 {
		return store.SQL(`?`, m.Private)
	}
	return store.SQL(`EXISTS (SELECT 1 FROM json_each(?) cited WHERE coalesce((SELECT private FROM memories WHERE id = cited.value),
		(SELECT max(private) FROM memory_sources CROSS JOIN memories USING (seq) WHERE source = cited.value AND tier = 'summary' AND length(source) = 26)))`, store.JSON(m.Sources))
}

// insert stores the memory. It takes the place, the turn and the privacy of the entry that has its key, or
// else of the one that it names. The statements find that entry themselves, so racing writers need no retry.
func (m Memory) insert() []store.Statement {
	former, keyed := store.SQL(`NULL`), m.Key != "" && m.Tier.keyed()
	if m.Supersedes != "" {
		former = store.SQL(`(SELECT seq FROM memories WHERE id = ? AND +entity = ?)`, m.Supersedes, m.Entity)
	}
	if m.State != Current || m.Supersedes == "" && !keyed {
		return []store.Statement{m.row(m.State, former)}
	}
	if keyed {
		former = store.SQL(`coalesce((SELECT seq`).Join(m.keyHolder()).Append(`),`).Join(former).Append(`)`)
	}
	// It goes in as evicted, which is in no index of keys or words, and takes its place once that is free.
	return []store.Statement{
		m.row(Evicted, former),
		store.SQL(`UPDATE memories SET state = 'superseded', current_until = ?
			WHERE id = (SELECT supersedes FROM memories WHERE id = ?) AND +entity = ? AND state = 'current'`, m.CurrentFrom, m.ID, m.Entity),
		store.SQL(`UPDATE memories SET state = 'current' WHERE id = ?`, m.ID),
	}
}

func (m Memory) row(state State, former store.Statement) store.Statement {
	head := store.SQL(`INSERT INTO memories (` + storedColumns + `)`)
	if m.standsAlone() {
		return head.Append(`VALUES (`).Join(m.ownColumns(state)).Append(`, ?, 0, ?, ?, ?)`, m.Private, "", m.FirstVersion, "{}")
	}
	return head.Append(`SELECT`).Join(m.ownColumns(state)).Append(`, coalesce(former.private, 0) OR`).Join(m.privacy()).Append(`,`).Join(m.turn()).
		Append(`, coalesce(former.id, ?), coalesce(nullif(former.first_version, ''), former.id, ?),`, m.Supersedes, m.FirstVersion).
		Join(m.origins()).Append(`FROM (SELECT 1) LEFT JOIN memories former ON former.seq =`).Join(former)
}

// standsAlone reports whether the memory is an episode whose row depends on no other.
func (m Memory) standsAlone() bool {
	return m.Tier == Episodic && m.Supersedes == "" && m.Conversation == "" && len(m.Sources) == 0
}

// ownColumns is SQL for the first of the stored columns, which never depend on another row.
func (m Memory) ownColumns(state State) store.Statement {
	x := m.indexed()
	return store.SQL(`?`+strings.Repeat(", ?", 27),
		m.ID, m.Entity, m.Tier, state, m.At, m.bytes(), m.Pinned, m.Condensed, thousandths(m.Importance), thousandths(m.Confidence),
		m.Uses, m.UsedAt, m.CreatedAt, m.CurrentFrom, m.CurrentUntil, x.Words, rank.Size(x.Words), x.Traits, m.Author, m.Conversation, m.Key, m.digest(),
		m.Actor, m.Run, store.JSON(append([]string{}, m.Tags...)), store.JSON(append([]string{}, m.Sources...)), m.Text, x.tokens)
}

// turn is SQL for an episode's place in its conversation.
func (m Memory) turn() store.Statement {
	if m.Conversation == "" || m.Tier != Episodic {
		return store.SQL(`0`)
	}
	return store.SQL(`coalesce(former.turn, 1 + (SELECT max(turn) FROM memories WHERE entity = ? AND conversation = ? AND conversation != ''), 1)`,
		m.Entity, m.Conversation)
}

// event returns the statement that leaves an event about the memory, as it is stored.
func (m Memory) event(ctx context.Context, what event.Type) store.Statement {
	return journal.New(ctx, what, m.Entity, nil).From(store.SQL(`json_object('id', id, 'tier', tier, 'bytes', bytes,
		'supersedes', nullif(supersedes, ''), 'private', json(iif(private, 'true', 'false'))) FROM memories WHERE id = ?`, m.ID))
}
