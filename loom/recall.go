package loom

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom/internal/rank"
)

const (
	maxQuery = 8 << 10
	// The second stage of ranking takes this many matches at a time, and this many turns from beside them.
	pool, poolGaps = 100, 20
	// maxSift bounds the matches that one query passes through a filter, and maxDepth how far a search can be paged.
	maxSift, maxDepth = 20_000, 5000
	// usedHits is how many of a search's best matches count as used.
	usedHits = 5
)

// Query selects an entity's memories.
type Query struct {
	Entity string
	Text   string // any text; without it, they come by time
	Filter
	Own     bool // leave out the entity's spaces, which a search by text takes in
	Explain bool
	Peek    bool // it does not count as a use
	Page    store.Page
}

// Signal is one reason for a score.
type Signal = rank.Signal

// Hit is a memory that was recalled. Its score is the sum of the parts times each of the factors.
type Hit struct {
	Memory
	Score          *float64 // nil without a query
	Parts, Factors []Signal // if the query asked for them
	direct         bool
}

// Recalled is a page of memories.
type Recalled struct {
	Hits []Hit
	Next string // the cursor of the next page
	Method
}

// Recall returns a page of memories, best first.
func (l *Loom) Recall(ctx context.Context, caller grant.Holder, q Query) (Recalled, error) {
	_, err := l.readable(ctx, caller, q.Entity)
	if err = cmp.Or(err, q.check(), ident.CheckText("q", q.Text, maxQuery)); err != nil {
		return Recalled{}, err
	}
	found, err := l.recall(ctx, l.viewOf(ctx, caller, q), q)
	if !q.Peek && q.Page.Cursor == "" && q.AsOf.IsZero() {
		l.use(found.Hits)
	}
	return found, err
}

func (l *Loom) viewOf(ctx context.Context, caller grant.Holder, q Query) view {
	v := view{Filter: q.Filter, entities: []string{q.Entity}, private: caller.Has(grant.MemoryPrivate, q.Entity)}
	if q.Own {
		return v
	}
	for _, space := range l.directory.Spaces(q.Entity) {
		if _, err := l.readable(ctx, caller, space); err == nil {
			v.entities = append(v.entities, space)
		}
	}
	return v
}

func (l *Loom) use(hits []Hit) {
	for _, h := range hits[:min(len(hits), usedHits)] {
		if h.direct {
			l.uses.note(h.Memory, l.now())
		}
	}
}

func (l *Loom) recall(ctx context.Context, v view, q Query) (found Recalled, err error) {
	if strings.TrimSpace(q.Text) == "" {
		memories, next, err := l.list(ctx, v, q.Page)
		for _, m := range memories {
			found.Hits = append(found.Hits, Hit{Memory: m})
		}
		found.Next = next
		return found, err
	}
	offset, err := strconv.Atoi(cmp.Or(q.Page.Cursor, "0"))
	if err != nil || offset < 0 || offset > maxDepth {
		return found, store.BadCursor(q.Page.Cursor)
	}
	s := search{Loom: l, view: v}
	if found.Method, err = s.match(ctx, q.Text); err != nil {
		return found, err
	}
	results, err := s.rank(ctx, offset+q.Page.Rows()+1, q.Explain)
	if err != nil || len(results) <= offset {
		return found, err
	}
	page := results[offset:min(len(results), offset+q.Page.Rows())]
	var unloaded int
	found.Hits, unloaded, err = s.load(ctx, page)
	if end := offset + len(page) - unloaded; end < len(results) && end <= maxDepth {
		found.Next = strconv.Itoa(end)
	}
	return found, err
}

// search is one search by text.
type search struct {
	*Loom
	view
	matches *rank.Matches
	sifted  []rank.Candidate // matches that have passed the filter, and wait to be ranked
}

func (s *search) match(ctx context.Context, text string) (Method, error) {
	question := rank.Parse(text, s.now())
	corpus, _, err := store.First(ctx, s.store, store.Current,
		store.SQL(`SELECT sum(count), sum(words) FROM memory_usage WHERE `+s.onShelves()+` AND`).Join(store.Among("entity", s.entities)),
		func(c *rank.Corpus) []any { return []any{&c.Count, &c.Words} })
	if err != nil {
		return Method{}, err
	}
	lists, err := s.lists(ctx, s.entities, question, s.admits())
	if err != nil {
		return Method{}, err
	}
	s.matches = rank.Match(question, corpus, lists)
	return s.blend(ctx, text)
}

// rank returns at least n results, if there are that many. It takes one pool after another, so that pages agree.
func (s *search) rank(ctx context.Context, n int, explain bool) (results []rank.Result, err error) {
	for ranked := map[int64]bool{}; len(results) < n; {
		candidates, err := s.nextPool(ctx)
		if err != nil || len(candidates) == 0 {
			return results, err
		}
		if len(results) == 0 {
			beside, err := s.at(ctx, s.matches.Gaps(candidates, poolGaps))
			if err != nil {
				return nil, err
			}
			candidates = append(candidates, beside...)
		}
		for _, r := range s.matches.Rank(candidates, explain) {
			if !ranked[r.Seq] {
				results, ranked[r.Seq] = append(results, r), true
			}
		}
	}
	return results, nil
}

// nextPool returns the next best matches that pass the filter. It asks for more at a time while few do.
func (s *search) nextPool(ctx context.Context) ([]rank.Candidate, error) {
	for n := pool; len(s.sifted) < pool; n = min(4*n, maxSift) {
		seqs := s.matches.Next(n)
		if len(seqs) == 0 {
			break
		}
		passed, err := s.candidates(ctx, seqs)
		if err != nil {
			return nil, err
		}
		s.sifted = append(s.sifted, passed...)
	}
	next := slices.Clone(s.sifted[:min(len(s.sifted), pool)])
	s.sifted = s.sifted[len(next):]
	return next, nil
}

// candidates returns those of some memories that are in view, in the same order.
func (s *search) candidates(ctx context.Context, seqs []int64) ([]rank.Candidate, error) {
	return s.describe(ctx, store.SQL(`(SELECT value AS wanted FROM json_each(?)) CROSS JOIN memories ON seq = wanted`, store.JSON(append([]int64{}, seqs...))))
}

// at returns the memories in view at some places of their conversations.
func (s *search) at(ctx context.Context, places []rank.Place) ([]rank.Candidate, error) {
	if len(places) == 0 {
		return nil, nil
	}
	return s.describe(ctx, store.SQL(`(SELECT value AS place FROM json_each(?)) CROSS JOIN memories INDEXED BY memories_by_turn
		ON entity = place ->> 'Entity' AND conversation = place ->> 'Conversation' AND conversation != '' AND turn = place ->> 'Turn'`, store.JSON(places)))
}

func (s *search) describe(ctx context.Context, from store.Statement) ([]rank.Candidate, error) {
	type row struct {
		rank.Candidate
		fact Memory
	}
	rows, err := store.Select(ctx, s.store, store.Current, store.SQL(`SELECT seq, entity, conversation, turn, author, at, words, traits,
		importance / 1000.0, tier = 'summary', confidence / 1000.0, coalesce(used_at, created_at), pinned FROM`).Join(from).Append(`WHERE`).Join(s.where()),
		func(r *row) []any {
			return []any{
				&r.Seq, &r.Entity, &r.Conversation, &r.Turn, &r.Author, &r.At, &r.Words, &r.Traits,
				&r.Importance, &r.Summary, &r.fact.Confidence, &r.fact.UsedAt, &r.fact.Pinned,
			}
		})
	candidates := make([]rank.Candidate, len(rows))
	for i, r := range rows {
		if candidates[i] = r.Candidate; r.fact.Confidence != nil {
			budgets, _ := s.directory.Memory(r.Entity) // it was there a moment ago
			candidates[i].Confidence = r.fact.confidenceAt(s.now(), budgets.HalfLife)
		}
	}
	return candidates, err
}

// load returns the memories of some results, and how many of the last did not fit a page.
func (s *search) load(ctx context.Context, results []rank.Result) (hits []Hit, unloaded int, err error) {
	seqs, bySeq := make([]int64, len(results)), map[int64]rank.Result{}
	for i, r := range results {
		seqs[i], bySeq[r.Seq] = r.Seq, r
	}
	memories, rest, err := listing(s.where()).Pick(ctx, s.store, seqs)
	for _, m := range s.presented(memories) {
		r := bySeq[m.seq]
		hits = append(hits, Hit{m, &r.Score, r.Parts, r.Factors, r.Direct})
	}
	return hits, len(rest), err
}
