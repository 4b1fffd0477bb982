package loom

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// Filter selects memories. A zero field selects everything that is current.
type Filter struct {
	Tier         Tier
	Key          string
	Conversation string
	Author       string // or the actor, of a memory that names no author
	Tag          string
	Run          string
	Source       string
	Since, Until time.Time // bound At; Until is the first time that is left out
	AsOf         time.Time // what was current then
	Proposed     bool      // the facts that wait for review, in place of what is current
}

func (f Filter) check() error {
	if f.Proposed && !f.AsOf.IsZero() {
		return fault.Invalid.Errorf("a proposal has never been current; leave out as_of")
	}
	return cmp.Or(cmp.Or(f.Tier, Episodic).check(), ident.CheckText("key", f.Key, maxLabel), ident.CheckText("conversation", f.Conversation, maxLabel),
		ident.CheckText("author", f.Author, maxLabel), ident.CheckText("tag", f.Tag, maxLabel), ident.CheckText("run", f.Run, maxLabel),
		ident.CheckText("source", f.Source, maxSource))
}

// view is the memories that one read may see.
type view struct {
	Filter
	entities []string // the one that is asked about, and then its spaces
	private  bool
	audience *string // see [ContextQuery]
}

func (v view) shelves() (list []Shelf) {
	if v.Proposed {
		return []Shelf{Proposals}
	}
	for _, t := range tiers() {
		if v.Tier == "" || v.Tier == t {
			list = append(list, Shelf(t))
		}
	}
	if !v.AsOf.IsZero() {
		list = append(list, History)
	}
	return list
}

// onShelves is in literals, from which SQLite can tell that it need not sort a whole shelf to find its newest.
func (v view) onShelves() string {
	var names []string
	for _, s := range v.shelves() {
		names = append(names, string(s))
	}
	return `shelf IN ('` + strings.Join(names, `', '`) + `')`
}

// where is the condition for a row that has been found by other means. It leads SQLite to no index.
func (v view) where() store.Statement {
	where := store.Among("+entity", v.entities).Append(`AND ` + v.onShelves())
	if !v.private {
		where = where.Append(`AND NOT private`)
	}
	if v.audience != nil {
		where = where.Append(`AND (+conversation NOT GLOB ? OR +conversation = ?)`, personal+"*", ConversationWith(*v.audience))
	}
	for _, c := range []struct{ test, value string }{
		{`tier = ?`, string(v.Tier)}, {`key = ?`, v.Key}, {`conversation = ?`, v.Conversation}, {`+run = ?`, v.Run},
		{`iif(author = '', actor, author) = ?`, v.Author}, {`? IN (SELECT value FROM json_each(tags))`, v.Tag},
		{`? IN (SELECT value FROM json_each(sources))`, v.Source},
	} {
		if c.value != "" {
			where = where.Append(`AND `+c.test, c.value)
		}
	}
	for _, c := range []struct {
		test string
		at   time.Time
	}{{`at >= ?`, v.Since}, {`at < ?`, v.Until}, {`current_from <= ?`, v.AsOf}, {`coalesce(current_until > ?, true)`, v.AsOf}} {
		if !c.at.IsZero() {
			where = where.Append(`AND `+c.test, c.at)
		}
	}
	return where
}

// admits is as much of [view.where] as the index can tell.
func (v view) admits() func(posting) bool {
	tier, current, past := slices.Index(tiers(), v.Tier), !v.Proposed, !v.AsOf.IsZero()
	return func(p posting) bool {
		return (past || p.current() == current) && (v.private || !p.private()) && (tier < 0 || p.tier() == tier)
	}
}

// path is the condition that leads to the first entity's rows by the best index.
func (v view) path() store.Statement {
	entity := v.entities[0]
	switch {
	case v.Key != "" && v.Tier.keyed() && v.AsOf.IsZero() && !v.Proposed:
		return store.SQL(`seq = (SELECT seq`).Join(Memory{Draft: Draft{Entity: entity, Tier: v.Tier, Key: v.Key}}.keyHolder()).Append(`)`)
	case v.Source != "":
		return store.SQL(`seq IN (SELECT seq FROM memory_sources WHERE source = ?)`, v.Source)
	case v.Conversation != "":
		return store.SQL(`seq IN (SELECT seq FROM memories WHERE entity = ? AND conversation = ? AND conversation != '')`, entity, v.Conversation)
	case v.Run != "":
		return store.SQL(`seq IN (SELECT seq FROM memories WHERE run = ? AND run != '')`, v.Run)
	}
	path := store.SQL(`entity = ? AND held IN (0, 1)`, entity)
	var tokens []string
	for _, l := range [][2]string{{"key", v.Key}, {"author", v.Author}, {"tag", v.Tag}} {
		if l[1] != "" {
			tokens = append(tokens, token(entity, label(l[0], l[1])))
		}
	}
	if tokens != nil { // so that a rare one costs no look at every row
		path = path.Append(`AND +seq IN (SELECT `+seqOfPosting+` FROM memory_index WHERE memory_index MATCH ?)`, strings.Join(tokens, " AND "))
	}
	return path
}

// list returns a page of the first entity's memories, by the time at which they happened.
func (l *Loom) list(ctx context.Context, v view, page store.Page) ([]Memory, string, error) {
	v.entities = v.entities[:1]
	list := listing(v.path().Append(`AND`).Join(v.where()))
	list.By = "at"
	memories, next, err := list.Page(ctx, l.store, page)
	return l.presented(memories), next, err
}

func (l *Loom) presented(memories []Memory) []Memory {
	for i, m := range memories {
		memories[i] = l.present(m)
	}
	return memories
}

// Get returns one memory, current or not.
func (l *Loom) Get(ctx context.Context, caller grant.Holder, id string) (Memory, error) {
	m, err := l.find(ctx, caller, grant.MemoryRead, id)
	if budgets, unknown := l.directory.Memory(m.Entity); err == nil && unknown == nil && m.expired(budgets, l.now()) {
		_ = l.sweep(ctx, m.Entity, sweepWait) // see readable
		m, err = l.find(ctx, caller, grant.MemoryRead, id)
	}
	return l.present(m), err
}
