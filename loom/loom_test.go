package loom_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/loom"
)

var engines storetest.Engines

func TestMain(m *testing.M) { engines.Main(m) }

func person(role grant.Role) grant.Holder {
	return grant.Holder{Name: string(role), Role: role, Grants: role.Grants()}
}

func entity(name string) grant.Holder {
	return grant.Holder{Name: name, Role: grant.Entity, Grants: grant.Default()}
}

// fixture is a Loom in which every entity has the same budgets, on a clock that the test moves.
type fixture struct {
	*loom.Loom
	tb      testing.TB
	store   *store.Store
	budgets configs.Memory
	now     time.Time
}

func (f *fixture) Spec(name string) (configs.Entity, error) {
	return configs.Entity{Name: name, Memory: f.budgets}, nil
}

func schemas() []store.Schema { return []store.Schema{journal.Schema(), loom.Schema()} }

func newFixture(tb testing.TB, s *store.Store) *fixture {
	f := &fixture{tb: tb, store: s, budgets: configs.DefaultEntity().Memory, now: time.UnixMilli(1_800_000_000_000).UTC()}
	f.Loom = loom.New(s, f, func() time.Time { return f.now })
	return f
}

func each(t *testing.T, test func(*testing.T, *fixture)) {
	engines.Each(t, schemas(), func(t *testing.T, s *store.Store) { test(t, newFixture(t, s)) })
}

func (f *fixture) try(d loom.Draft) (string, error) {
	if d.Entity == "" {
		d.Entity = "scout"
	}
	return f.Write(f.tb.Context(), entity(d.Entity), d)
}

func (f *fixture) write(d loom.Draft) string {
	f.tb.Helper()
	id, err := f.try(d)
	if err != nil {
		f.tb.Fatal(err)
	}
	return id
}

// expect checks the texts that scout recalls, joined by commas.
func (f *fixture) expect(q loom.Query, want string) {
	f.tb.Helper()
	q.Entity = "scout"
	found, _, err := f.Recall(f.tb.Context(), entity("scout"), q)
	var texts []string
	for _, m := range found {
		texts = append(texts, m.Text)
	}
	if got := strings.Join(texts, ","); got != want || err != nil {
		f.tb.Errorf("%+v: got %q, %v; want %q", q, got, err, want)
	}
}

func (f *fixture) usage(name string) map[loom.Tier]loom.Usage {
	f.tb.Helper()
	all, err := f.Usage(f.tb.Context(), entity(name), name)
	if err != nil {
		f.tb.Fatal(err)
	}
	return map[loom.Tier]loom.Usage{loom.Working: all[0], loom.Episodic: all[1], loom.Semantic: all[2]}
}

func TestAMemoryComesBackWholeUntilForgotten(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		d := loom.Draft{
			Entity: "scout", Tier: loom.Semantic, Text: "x'ff'", Key: "k", Author: "a label", Conversation: "c",
			At: f.now.Add(-time.Hour), Tags: []string{"supplier", "é"}, Pinned: true, Private: true,
		}
		id := f.write(d)
		got, err := f.Get(t.Context(), entity("scout"), id)
		if diff := cmp.Diff(loom.Memory{Draft: d, ID: id, Actor: "scout", CreatedAt: f.now}, got); diff != "" || err != nil {
			t.Error(err, diff)
		}
		f.expect(loom.Query{Text: "supplier"}, "x'ff'")
		if err := f.Forget(t.Context(), entity("scout"), id); err != nil {
			t.Fatal(err)
		}
		f.expect(loom.Query{Text: "supplier"}, "")
		if _, err := f.Get(t.Context(), entity("scout"), id); fault.KindOf(err) != fault.NotFound || f.usage("scout")[loom.Semantic].Bytes != 0 {
			t.Errorf("after forgetting: %v, %+v", err, f.usage("scout"))
		}
	})
}

func TestRecallRanksAndTakesAnyText(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		for _, text := range []string{"deploy failed on staging", "the deploy worked", "lunch at the café", "it is", "a", "b", "c"} {
			f.write(loom.Draft{Text: text})
		}
		f.write(loom.Draft{Entity: "other", Text: "deploy failed elsewhere"})
		for query, want := range map[string]string{
			"why are the deploys failing?": "deploy failed on staging,the deploy worked",
			"CAFE":                         "lunch at the café",
			`staging" OR scope: NEAR(*`:    "deploy failed on staging",
			"foo-bar it's":                 "",
			"it":                           "it is",
			`"*-^`:                         "",
			"\u0301":                       "",
			"73636F75740":                  "",
		} {
			f.expect(loom.Query{Text: query}, want)
		}
	})
}

func TestListsPageNewestFirstAndBestFirst(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for _, n := range []int{2, 0, 1, 4, 3} {
			f.write(loom.Draft{Text: fmt.Sprint(n, " word", strings.Repeat(" pad", 4-n)), At: f.now.Add(time.Duration(n) * time.Second)})
		}
		for _, text := range []string{"", "word"} {
			q, got := loom.Query{Entity: "scout", Text: text, Page: store.Page{Limit: 2}}, ""
			for more := true; more; more = q.Page.Cursor != "" {
				page, next, err := f.Recall(t.Context(), entity("scout"), q)
				if q.Page.Cursor = next; err != nil {
					t.Fatal(err)
				}
				for _, m := range page {
					got += m.Text[:1]
				}
			}
			if got != "43210" {
				t.Errorf("query %q paged as %s", text, got)
			}
		}
	})
}

func TestOthersNeedAGrantAndPrivateNeedsTheOwner(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		open := f.write(loom.Draft{Text: "plan open"})
		private := f.write(loom.Draft{Tier: loom.Working, Key: "k", Text: "plan private", Private: true})
		operator := person(grant.Operator)
		for _, c := range []struct {
			caller grant.Holder
			sees   int
		}{{entity("scout"), 2}, {person(grant.Owner), 2}, {operator, 1}, {person(grant.Watcher), 0}, {entity("other"), 0}} {
			listed, _, _ := f.Recall(t.Context(), c.caller, loom.Query{Entity: "scout"})
			found, _, _ := f.Recall(t.Context(), c.caller, loom.Query{Entity: "scout", Text: "plan"})
			got := 0
			for _, id := range []string{open, private} {
				if _, err := f.Get(t.Context(), c.caller, id); err == nil {
					got++
				}
			}
			if len(listed) != c.sees || len(found) != c.sees || got != c.sees {
				t.Errorf("%s lists %d, finds %d and gets %d; want %d", c.caller.Name, len(listed), len(found), got, c.sees)
			}
		}
		_, replaceErr := f.Write(t.Context(), operator, loom.Draft{Entity: "scout", Tier: loom.Working, Key: "k", Text: "mine"})
		for _, err := range []error{replaceErr, f.Forget(t.Context(), operator, private), f.Forget(t.Context(), entity("other"), open)} {
			if fault.KindOf(err) != fault.Denied {
				t.Errorf("got %v, want a refusal", err)
			}
		}
	})
}

func TestBadDraftsAreRefused(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for want, d := range map[string]loom.Draft{
			"text is empty":        {Text: " \n"},
			"is not a tier":        {Text: "a", Tier: "long"},
			"holds a NUL":          {Text: "a\x00"},
			"key is 257 bytes":     {Text: "a", Key: strings.Repeat("k", 257)},
			"33 tags":              {Text: "a", Tags: make([]string, 33)},
			"a day in the future":  {Text: "a", At: f.now.Add(25 * time.Hour)},
			"whole budget is 3276": {Text: strings.Repeat("a", 40_000), Tier: loom.Working},
		} {
			if _, err := f.try(d); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		f.expect(loom.Query{}, "")
	})
}

func TestRacingWritersKeepTheBudgetExactly(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Episodic.MaxBytes = 100
		var wg sync.WaitGroup
		for range 64 {
			wg.Go(func() {
				if _, err := f.try(loom.Draft{Text: "ten bytes."}); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if u := f.usage("scout")[loom.Episodic]; u.Bytes != 100 || u.Count != 10 || u.Evicted != 54 {
			t.Errorf("%+v", u)
		}
	})
}
