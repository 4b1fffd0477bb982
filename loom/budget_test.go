package loom_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/loom"
)

func TestWorkingMemoryIsKeyedAndEvictsIntoEpisodic(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Working.MaxCount, f.budgets.Episodic.MaxCount = 2, 1
		for _, text := range []string{"a1", "b1", "a2", "c1", "d1"} {
			f.write(loom.Draft{Tier: loom.Working, Key: text[:1], Text: text})
		}
		f.expect(loom.Query{Tier: loom.Working}, "d1,c1")
		f.expect(loom.Query{Tier: loom.Episodic, Text: "a1 a2 b1"}, "a2")
		f.expect(loom.Query{Key: "c"}, "c1")
		got, err := store.Values[string](t.Context(), f.store, store.Current, store.SQL(`SELECT data FROM events WHERE type = 'memory.evicted' ORDER BY seq`))
		const moved = `{"tier":"working","into":"episodic","count":1,"bytes":3}`
		if diff := cmp.Diff([]string{moved, moved, `{"tier":"episodic","into":null,"count":1,"bytes":3}`}, got); diff != "" || err != nil {
			t.Error(err, diff)
		}
	})
}

func TestAWorkingEntryTooLargeForEpisodicPushesNothingOut(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.budgets.Working.MaxCount, f.budgets.Episodic.MaxBytes = 1, 10
		f.write(loom.Draft{Text: "pin", Pinned: true})
		f.write(loom.Draft{Text: "old"})
		for _, text := range []string{"too large", "fits", "last"} {
			f.write(loom.Draft{Tier: loom.Working, Text: text})
		}
		f.expect(loom.Query{Tier: loom.Episodic}, "fits,old,pin")
	})
}

func TestPinnedEntriesStayAndARefusalEvictsNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Episodic.MaxBytes = 10
		f.write(loom.Draft{Text: "pinned", Pinned: true})
		f.write(loom.Draft{Text: "old"})
		f.write(loom.Draft{Text: "new"})
		if _, err := f.try(loom.Draft{Text: "large"}); fault.KindOf(err) != fault.OverBudget || !strings.Contains(err.Error(), "pinned entries leave no room") {
			t.Errorf("got %v", err)
		}
		f.expect(loom.Query{}, "new,pinned")
	})
}

func TestABackdatedWriteDoesNotEvictItself(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.budgets.Episodic.MaxCount = 1
		f.write(loom.Draft{Text: "today"})
		f.write(loom.Draft{Text: "yesterday", At: f.now.Add(-24 * time.Hour)})
		f.expect(loom.Query{}, "yesterday")
	})
}

func TestAgeBudgetHoldsWithoutWrites(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Episodic.MaxAge, f.budgets.Working.MaxAge = configs.Duration(time.Hour), configs.Duration(time.Minute)
		if _, err := f.try(loom.Draft{Text: "stale", At: f.now.Add(-2 * time.Hour)}); fault.KindOf(err) != fault.OverBudget {
			t.Errorf("a write that is too old already: %v", err)
		}
		f.write(loom.Draft{Text: "pinned", Pinned: true})
		id := f.write(loom.Draft{Text: "note", Tier: loom.Working})
		f.now = f.now.Add(2 * time.Minute)
		f.expect(loom.Query{Tier: loom.Episodic}, "note,pinned")
		f.now = f.now.Add(time.Hour)
		if _, err := f.Get(t.Context(), entity("scout"), id); fault.KindOf(err) != fault.NotFound {
			t.Errorf("an expired memory: %v", err)
		}
		f.expect(loom.Query{}, "pinned")
	})
}

func TestSweepAppliesALoweredBudget(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for _, text := range []string{"a", "b", "c"} {
			f.write(loom.Draft{Text: text})
		}
		f.budgets.Episodic.MaxCount = 2
		if err := f.Sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		f.expect(loom.Query{}, "c,b")
	})
}

func TestBudgetsHoldAfterAnySequenceOfWrites(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		budget := configs.Budget{MaxBytes: 60, MaxCount: 5, MaxAge: configs.Duration(20 * time.Second)}
		f.budgets = configs.Memory{Working: budget, Episodic: budget, Semantic: budget}
		for seed := range uint64(4) {
			name, random := fmt.Sprint("seed", seed), rand.New(rand.NewPCG(seed, 0))
			var pinned []string
			for step := range 60 {
				f.now = f.now.Add(time.Duration(random.IntN(3000)) * time.Millisecond)
				d := loom.Draft{
					Entity: name, Tier: []loom.Tier{loom.Working, loom.Episodic, loom.Semantic}[random.IntN(3)],
					Text: strings.Repeat("é", 1+random.IntN(15)), Tags: []string{"tag"}[:random.IntN(2)], Pinned: random.IntN(10) == 0,
				}
				if !d.Pinned {
					d.Key = []string{"", "a", "b"}[random.IntN(3)]
				}
				id, err := f.try(d)
				if err != nil && fault.KindOf(err) != fault.OverBudget {
					t.Fatalf("%s step %d: %v", name, step, err)
				}
				if err == nil && d.Pinned {
					pinned = append(pinned, id)
				}
				if problem := audit(t, f, name, append(pinned, id)); problem != "" {
					t.Fatalf("%s step %d: %s", name, step, problem)
				}
			}
		}
	})
}

// audit recounts an entity's memory and compares it with its usage and its budgets.
func audit(t *testing.T, f *fixture, name string, mustHold []string) string {
	all, _, err := f.Recall(t.Context(), entity(name), loom.Query{Entity: name})
	if err != nil {
		return err.Error()
	}
	held, bytes, count := map[string]bool{"": true}, map[loom.Tier]int64{}, map[loom.Tier]int64{}
	for _, m := range all {
		held[m.ID] = true
		bytes[m.Tier] += int64(len(m.Text + m.Key + strings.Join(m.Tags, "")))
		if count[m.Tier]++; !m.Pinned && f.now.Sub(m.At) > 20*time.Second {
			return fmt.Sprintf("%+v is too old", m)
		}
	}
	for _, id := range mustHold {
		if !held[id] {
			return id + " is gone"
		}
	}
	for tier, u := range f.usage(name) {
		if u.Bytes != bytes[tier] || u.Count != count[tier] || u.Bytes > 60 || u.Count > 5 {
			return fmt.Sprintf("usage is %+v, and the tier holds %d bytes in %d entries", u, bytes[tier], count[tier])
		}
	}
	return ""
}

// BenchmarkWriteAtFullBudget shows that eviction costs the same in a large tier as in a small one.
func BenchmarkWriteAtFullBudget(b *testing.B) {
	for _, size := range []int{500, 20_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			f := newFixture(b, storetest.Embedded(b, schemas()...))
			f.budgets.Episodic.MaxCount = size
			var wg sync.WaitGroup
			for range 50 {
				wg.Go(func() {
					for i := range size / 50 {
						_, _ = f.try(loom.Draft{Text: fmt.Sprint("note number ", i)})
					}
				})
			}
			wg.Wait()
			for b.Loop() {
				f.write(loom.Draft{Text: "one more note"})
			}
		})
	}
}
