package loom

import (
	"cmp"
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// Limits on a query.
const (
	maxQuery = 8 << 10
	maxTerms = 64 // distinct words; further ones are ignored
)

// Query selects an entity's memories.
type Query struct {
	Entity string
	Text   string // any text; without it, the newest come first
	Tier   Tier   // empty: all
	Key    string // empty: any
	Page   store.Page
}

// Get returns one memory.
func (l *Loom) Get(ctx context.Context, caller grant.Holder, id string) (Memory, error) {
	m, err := l.find(ctx, caller, grant.MemoryRead, id)
	if err != nil {
		return Memory{}, err
	}
	if spec, err := l.specs.Spec(m.Entity); err == nil && !m.Pinned && m.At.Before(oldest(m.Tier.budget(spec.Memory), l.now())) {
		if err := l.settle(ctx, m.Entity, spec.Memory); err != nil {
			return Memory{}, err
		}
		return l.find(ctx, caller, grant.MemoryRead, id)
	}
	return m, nil
}

// Recall returns a page of memories, best first, and the cursor of the next.
func (l *Loom) Recall(ctx context.Context, caller grant.Holder, q Query) ([]Memory, string, error) {
	budgets, err := l.budgets(caller, grant.MemoryRead, q.Entity)
	if err = cmp.Or(err, cmp.Or(q.Tier, Episodic).check(), ident.CheckText("q", q.Text, maxQuery), ident.CheckText("key", q.Key, maxLabel)); err != nil {
		return nil, "", err
	}
	if err := l.settle(ctx, q.Entity, budgets); err != nil {
		return nil, "", err
	}
	where := store.SQL(`entity = ?`, q.Entity)
	if q.Tier != "" {
		where = where.Append(`AND tier = ?`, q.Tier)
	}
	if q.Key != "" {
		where = where.Append(`AND key = ?`, q.Key)
	}
	if !caller.Has(grant.MemoryPrivate, q.Entity) {
		where = where.Append(`AND NOT private`)
	}
	list := store.Listing[Memory]{Table: "memories", Where: where, By: "at", Bytes: "bytes", Columns: memoryColumns, Scan: (*Memory).columns}
	if strings.TrimSpace(q.Text) == "" {
		q.Page.Newest = true
		return list.Page(ctx, l.store, q.Page)
	}
	words := terms(q.Text)
	if len(words) == 0 {
		return nil, "", nil
	}
	// Each term is letters and digits within quotes, so nothing in a query is ever FTS5 syntax.
	match := `scope: "` + hex.EncodeToString([]byte(q.Entity)) + `0" AND {body labels}: ("` + strings.Join(words, `" OR "`) + `")`
	return list.Ranked(ctx, l.store, q.Page,
		store.SQL(`FROM memory_index CROSS JOIN memories ON seq = memory_index.rowid WHERE memory_index MATCH ? AND`, match).
			Join(where).Append(`ORDER BY bm25(memory_index, 0, 1, 1), seq DESC`))
}

// stopWords say nothing about which memory is meant.
const stopWords = " a about an and are as at be been but by can could did do does for from had has have he her his how i if in is it " +
	"its me my of on or our s she so t that the their them they this to was we were what when where which who why will with would you your "

// terms returns the words to search for. Stop words count only when there is nothing else.
func terms(text string) []string {
	var telling, common []string
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
		list := &telling
		if strings.Contains(stopWords, " "+word+" ") {
			list = &common
		}
		if len(*list) < maxTerms && !slices.Contains(*list, word) {
			*list = append(*list, word)
		}
	}
	if len(telling) == 0 {
		return common
	}
	return telling
}
