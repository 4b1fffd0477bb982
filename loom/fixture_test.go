package loom_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/loom"
)

const day = 24 * time.Hour

var engines storetest.Engines

func TestMain(m *testing.M) { engines.Main(m) }

func person(role grant.Role) grant.Holder {
	return grant.Holder{Name: string(role), Role: role, Grants: role.Grants()}
}

func entity(name string, more ...grant.Grant) grant.Holder {
	return grant.Holder{Name: name, Role: grant.Entity, Grants: append(grant.Default(), more...)}
}

// fixture is a Loom in which every entity has the same budgets, on a clock that the test moves.
// Unless a call says otherwise, it is scout's, about scout's own memory.
type fixture struct {
	*loom.Loom
	*world
	tb    testing.TB
	store *store.Store
	ctx   func() context.Context
}

// world is a [loom.Directory].
type world struct {
	budgets  configs.Memory
	settings configs.Loom
	spaces   []string
	secrets  []string
	now      time.Time
}

func (w *world) Memory(string) (configs.Memory, error) { return w.budgets, nil }
func (w *world) Spaces(string) []string                { return w.spaces }
func (w *world) Secrets(string) []string               { return w.secrets }
func (w *world) Loom() configs.Loom                    { return w.settings }

func schemas() []store.Schema { return []store.Schema{journal.Schema(), loom.Schema()} }

func newFixture(tb testing.TB, s *store.Store) *fixture {
	w := &world{budgets: configs.DefaultEntity().Memory, now: time.UnixMilli(1_800_000_000_000).UTC()}
	return (&fixture{world: w, tb: tb, store: s, ctx: tb.Context}).otherHost()
}

// otherHost returns another Loom on the same store, in the same world.
func (f fixture) otherHost() *fixture {
	f.Loom = loom.New(f.store, f.world, func() time.Time { return f.now })
	return &f
}

// inRun returns the fixture with its writes made by a run.
func (f fixture) inRun(run string) *fixture {
	f.ctx = func() context.Context { return journal.WithOrigin(f.tb.Context(), journal.Origin{Run: run}) }
	return &f
}

func each(t *testing.T, test func(*testing.T, *fixture)) {
	engines.Each(t, schemas(), func(t *testing.T, s *store.Store) {
		f := newFixture(t, s)
		test(t, f)
		f.audit()
	})
}

// embedded is for what does not depend on the engine.
func embedded(tb testing.TB) *fixture { return newFixture(tb, storetest.Embedded(tb, schemas()...)) }

func (f *fixture) must(err error) {
	f.tb.Helper()
	if err != nil {
		f.tb.Fatal(err)
	}
}

func (f *fixture) refused(err error, kind fault.Kind, cause string) {
	f.tb.Helper()
	if fault.KindOf(err) != kind || !strings.Contains(err.Error(), cause) {
		f.tb.Errorf("got %v; want it %s, about %q", err, kind, cause)
	}
}

func errOf[T any](_ T, err error) error { return err }

func (f *fixture) try(d loom.Draft) (string, error) {
	if d.Entity == "" {
		d.Entity = "scout"
	}
	stored, err := f.Write(f.ctx(), entity(d.Entity), d)
	return stored.ID, err
}

func (f *fixture) write(d loom.Draft) string {
	f.tb.Helper()
	id, err := f.try(d)
	f.must(err)
	return id
}

func (f *fixture) episodes(texts ...string) (ids []string) {
	f.tb.Helper()
	for _, text := range texts {
		ids = append(ids, f.write(loom.Draft{Text: text}))
	}
	return ids
}

func (f *fixture) correct(id string, c loom.Correction) string {
	f.tb.Helper()
	stored, err := f.Correct(f.ctx(), entity("scout"), id, c)
	f.must(err)
	return stored.ID
}

func (f *fixture) get(id string) loom.Memory {
	f.tb.Helper()
	m, err := f.Get(f.ctx(), person(grant.Owner), id)
	f.must(err)
	return m
}

// recall counts as no use, and lists the newest first.
func (f *fixture) recall(q loom.Query) loom.Recalled {
	f.tb.Helper()
	if q.Peek, q.Page.Newest = true, true; q.Entity == "" {
		q.Entity = "scout"
	}
	found, err := f.Recall(f.ctx(), entity(q.Entity), q)
	f.must(err)
	return found
}

func texts(hits []loom.Hit) string {
	var all []string
	for _, h := range hits {
		all = append(all, h.Text)
	}
	return strings.Join(all, ",")
}

// expect checks the texts that are recalled, joined by commas.
func (f *fixture) expect(q loom.Query, want string) {
	f.tb.Helper()
	if got := texts(f.recall(q).Hits); got != want {
		f.tb.Errorf("%q %+v: got %q; want %q", q.Text, q.Filter, got, want)
	}
}

func tier(t loom.Tier) loom.Query { return loom.Query{Filter: loom.Filter{Tier: t}} }

func (f *fixture) usage(shelf loom.Shelf) loom.Usage {
	f.tb.Helper()
	held, err := f.Usage(f.ctx(), entity("scout"), "scout")
	f.must(err)
	return held.Shelves[slices.IndexFunc(held.Shelves, func(u loom.Usage) bool { return u.Shelf == shelf })]
}

func (f *fixture) export(caller grant.Holder, name string) (all []loom.Memory) {
	f.tb.Helper()
	memories, err := f.Export(f.ctx(), caller, name)
	f.must(err)
	f.must(memories(func(m loom.Memory) error {
		all = append(all, m)
		return nil
	}))
	return all
}

func (f *fixture) values(query string, args ...any) []string {
	f.tb.Helper()
	values, err := store.Values[string](f.ctx(), f.store, store.Current, store.SQL(query, args...))
	f.must(err)
	return values
}

func (f *fixture) events(kind string) []string {
	return f.values(`SELECT data FROM events WHERE type = ? ORDER BY seq`, kind)
}

// audit checks all that the triggers keep against the memories themselves.
func (f *fixture) audit() {
	f.tb.Helper()
	f.must(f.store.Commit(f.ctx(), store.SQL(`CREATE VIRTUAL TABLE IF NOT EXISTS audited USING fts5vocab(memory_index, instance)`)))
	differs := func(a, b string) string {
		return `EXISTS (` + a + ` EXCEPT ` + b + `) OR EXISTS (` + b + ` EXCEPT ` + a + `)`
	}
	for name, wrong := range map[string]string{
		"usage": differs(`SELECT entity, shelf, bytes, count, words, pinned_bytes, pinned_count FROM memory_usage WHERE count OR bytes`,
			`SELECT entity, shelf, sum(bytes), count(*), sum(words), sum(held * bytes), sum(held) FROM memories GROUP BY 1, 2`),
		"index": differs(`SELECT doc / 512, doc / 256 % 2, doc / 128 % 2, term FROM audited`,
			`SELECT seq, state = 'current', private, value FROM memories, json_each('["' || replace(terms, ' ', '","') || '"]') WHERE state != 'evicted'`),
		"sources": differs(`SELECT source, seq FROM memory_sources`, `SELECT * FROM (SELECT value, seq FROM memories, json_each(sources) UNION SELECT o.key || ' ' || atom, seq FROM memories, json_tree(origins) o WHERE type = 'text')`),
		"vectors": `EXISTS (SELECT seq FROM memory_vectors EXCEPT SELECT seq FROM memories)`,
		"scratch": `EXISTS (SELECT 1 FROM memory_evicting UNION ALL SELECT 1 FROM memory_leaving)`,
	} {
		if len(f.values(`SELECT 'wrong' WHERE `+wrong)) > 0 {
			f.tb.Errorf("the %s and the memories disagree", name)
		}
	}
	f.must(f.store.Commit(f.ctx(), store.SQL(`DROP TABLE audited`)))
}
