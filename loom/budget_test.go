package loom_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/loom"
)

func TestWorkingMemoryIsKeyedAndEvictsIntoEpisodic(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Working.MaxCount, f.budgets.Episodic.MaxCount = 2, 1
		for _, text := range []string{"a1", "b1", "a2", "c1", "d1"} {
			f.write(loom.Draft{Tier: loom.Working, Key: text[:1], Text: text})
		}
		f.expect(tier(loom.Working), "d1,c1")
		f.expect(tier(loom.Episodic), "a2")
		f.expect(loom.Query{Filter: loom.Filter{Key: "c"}}, "c1")
		const moved = `{"tier":"working","into":"episodic","count":1,"bytes":3}`
		if diff := cmp.Diff([]string{moved, moved, `{"tier":"episodic","into":"backlog","count":1,"bytes":3}`}, f.events("memory.evicted")); diff != "" {
			t.Error(diff)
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
		f.expect(tier(loom.Episodic), "fits,old,pin")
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
		f.expect(tier(loom.Episodic), "note,pinned")
		f.now = f.now.Add(time.Hour)
		if _, err := f.Get(t.Context(), entity("scout"), id); fault.KindOf(err) != fault.NotFound {
			t.Errorf("an expired memory: %v", err)
		}
		f.expect(loom.Query{}, "pinned")
	})
}

func TestWhatHasExpiredIsNotReadFromASlowStore(t *testing.T) {
	f := embedded(t)
	f.budgets.Episodic.MaxAge = configs.Duration(time.Hour)
	f.write(loom.Draft{Text: "old"})
	var once sync.Once
	f.Loom = loom.New(f.store, f.world, func() time.Time {
		once.Do(func() { time.Sleep(1100 * time.Millisecond) }) // longer than a read helps to evict
		return f.now.Add(2 * time.Hour)
	})
	f.expect(loom.Query{}, "")
}

func TestWhatGoesFirstDependsOnAgeImportanceAndUse(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Episodic.MaxCount = 4
		for _, d := range []loom.Draft{{Text: "vital", Importance: new(0.9)}, {Text: "used"}, {Text: "plain"}, {Text: "trivial", Importance: new(0.1)}} {
			f.write(d)
			f.now = f.now.Add(time.Hour)
		}
		f.must(errOf(f.Recall(t.Context(), entity("scout"), loom.Query{Entity: "scout", Text: "used"})))
		f.episodes("a")
		f.expect(loom.Query{}, "a,plain,used,vital")
		f.episodes("b", "c")
		f.expect(loom.Query{}, "c,b,used,vital")
	})
}

func TestRacingWritersOnSeveralHostsKeepEveryBudgetExactly(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Consolidate, f.budgets.Episodic.MaxBytes, f.budgets.MaxBytes, f.settings.MaxBytes = nil, 100, 150, 270
		f.write(loom.Draft{Entity: "quiet", Text: "ten bytes."})
		var writers sync.WaitGroup
		for i := range 96 {
			writers.Go(func() {
				d := loom.Draft{Entity: []string{"a", "b"}[i%2], Tier: []loom.Tier{loom.Episodic, loom.Episodic, loom.Semantic}[i%3], Text: fmt.Sprintf("%10d", i)}
				if _, err := f.otherHost().try(d); err != nil {
					t.Error(err)
				}
				if over := f.values(`SELECT 'a tier' FROM memory_usage WHERE shelf = 'episodic' AND bytes > 100 UNION
					SELECT 'an entity' FROM memory_usage GROUP BY entity HAVING sum(bytes) > 150 UNION SELECT 'all' WHERE (SELECT sum(bytes) FROM memory_usage) > 270`); len(over) > 0 {
					t.Errorf("%s is over budget", over)
				}
			})
		}
		writers.Wait()
		f.expect(loom.Query{Entity: "quiet"}, "ten bytes.")
		accounts := f.values(`SELECT (SELECT sum(count + evicted) || ' ' || (sum(bytes) >= 230) FROM memory_usage) || ' ' ||
			((SELECT count(*) FROM memories) + (SELECT sum(data ->> 'count') FROM events WHERE type = 'memory.evicted'))`)
		if accounts[0] != "97 1 97" {
			t.Errorf("kept or counted, nearly full, and kept or reported: %s", accounts)
		}
	})
}

func TestPinsThatFillATotalRefuseAWrite(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.write(loom.Draft{Text: "pinned", Pinned: true})
		f.episodes("old")
		f.budgets.MaxBytes = 10
		f.refused(errOf(f.try(loom.Draft{Tier: loom.Semantic, Text: "large"})), fault.OverBudget, "memory.max_bytes")
		f.settings.MaxBytes = 10
		f.refused(errOf(f.try(loom.Draft{Entity: "other", Text: "large"})), fault.OverBudget, "loom.max_bytes")
		f.expect(loom.Query{}, "old,pinned")
	})
}

func TestADryRunShowsExactlyWhatALoweredBudgetRemoves(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Consolidate = nil
		random := rand.New(rand.NewPCG(1, 2))
		for _, name := range []string{"scout", "other"} {
			f.load(name, 60, func(i int) loom.Draft {
				return loom.Draft{
					Tier: []loom.Tier{loom.Episodic, loom.Episodic, loom.Semantic}[i%3], Text: fmt.Sprint(i, strings.Repeat("x", random.IntN(30))),
					At: f.now.Add(-time.Duration(random.IntN(50)) * day), Importance: new(random.Float64()), Pinned: i%20 == 0,
				}
			})
		}
		episodic := configs.Budget{MaxBytes: 400, MaxCount: 25, MaxAge: configs.Duration(40 * day)}
		for _, c := range []struct {
			trial loom.Trial
			lower func()
		}{
			{loom.Trial{Entity: "scout", Shelf: "episodic", Budget: episodic}, func() { f.budgets.Episodic = episodic }},
			{loom.Trial{Entity: "scout", Budget: configs.Budget{MaxBytes: 500}}, func() { f.budgets.MaxBytes = 500 }},
			{loom.Trial{Budget: configs.Budget{MaxBytes: 600}}, func() { f.settings.MaxBytes = 600 }},
		} {
			const ids = `SELECT id FROM memories WHERE ? IN ('', entity) ORDER BY id`
			want := f.values(ids, c.trial.Entity)
			losses, going, err := f.DryRun(t.Context(), person(grant.Owner), c.trial)
			f.must(err)
			counted := 0
			for _, l := range losses {
				counted += int(l.Count)
			}
			want = slices.DeleteFunc(want, func(id string) bool {
				return slices.ContainsFunc(going, func(m loom.Memory) bool { return m.ID == id })
			})
			c.lower()
			f.must(f.Sweep(t.Context()))
			if diff := cmp.Diff(want, f.values(ids, c.trial.Entity)); diff != "" || counted != len(going) || counted == 0 {
				t.Errorf("%+v counts %d and lists %d: %s", c.trial, counted, len(going), diff)
			}
		}
	})
}

func TestALoweredBudgetIsAppliedInStepsAndRefusesNoWrite(t *testing.T) {
	f := embedded(t)
	f.load("scout", 500, func(i int) loom.Draft { return loom.Draft{Text: fmt.Sprint(i)} })
	f.budgets.Consolidate, f.budgets.Episodic.MaxCount = nil, 2
	f.episodes("new")
	f.must(f.Sweep(t.Context()))
	if f.expect(loom.Query{}, "new,499"); !strings.Contains(f.events("memory.evicted")[0], `"count":200`) {
		t.Errorf("the evictions are %s", f.events("memory.evicted"))
	}
}

func TestBudgetsHoldAfterAnySequenceOfChanges(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		b := configs.Budget{MaxBytes: 90, MaxCount: 5, MaxAge: configs.Duration(20 * time.Second)}
		f.budgets.Working, f.budgets.Episodic, f.budgets.Semantic, f.budgets.Summary, f.budgets.History, f.budgets.MaxBytes = b, b, b, b, b, 300
		random, owner, ids := rand.New(rand.NewPCG(7, 0)), person(grant.Owner), []string{"none"}
		for step := range 150 {
			f.now = f.now.Add(time.Duration(random.IntN(3000)) * time.Millisecond)
			run, id, text := fmt.Sprint("run", step/10), ids[max(0, len(ids)-1-random.IntN(5))], strings.Repeat("é", 1+random.IntN(15))
			var err error
			switch ctx := f.inRun(run).ctx(); random.IntN(12) {
			case 0:
				_, err = f.Forget(ctx, owner, id)
			case 1:
				_, err = f.Undo(ctx, owner, run, false)
			case 2:
				_, err = f.Consolidate(ctx, owner, "scout", f.now)
			case 3, 4:
				_, err = f.Correct(ctx, owner, id, loom.Correction{Text: text, Pinned: new(false), Private: step%2 == 0})
			default:
				id, err = f.inRun(run).try(loom.Draft{
					Tier: []loom.Tier{loom.Working, loom.Episodic, loom.Semantic}[random.IntN(3)], Key: []string{"", "a", "b"}[random.IntN(3)],
					Text: text, Sources: []string{id}[:random.IntN(4)/3], Pinned: random.IntN(15) == 0,
				})
				if err == nil {
					ids = append(ids, f.get(id).ID)
				}
			}
			if !slices.Contains([]fault.Kind{"", fault.OverBudget, fault.NotFound, fault.Conflict}, fault.KindOf(err)) {
				t.Fatalf("step %d: %v", step, err)
			}
			if wrong := f.values(`SELECT shelf FROM memories WHERE shelf != 'backlog' GROUP BY shelf HAVING sum(bytes) > 90 OR count(*) > 5
				UNION SELECT 'the total' WHERE (SELECT sum(bytes) FROM memories) > 300
				UNION SELECT 'versions' FROM memories WHERE state = 'current' GROUP BY iif(first_version = '', id, first_version) HAVING count(*) > 1`); len(wrong) > 0 {
				t.Fatalf("step %d: too much of %s", step, wrong)
			}
		}
	})
}

func TestUnderEndlessWritesTheDatabaseLevelsOff(t *testing.T) {
	f := embedded(t)
	b := configs.Budget{MaxBytes: 1 << 20, MaxCount: 40}
	f.budgets.Episodic, f.budgets.Semantic, f.budgets.History, f.budgets.Summary.MaxCount = b, b, b, 4
	f.withEmbeddings(byTopic(0))
	var sizes []int64
	for round := range 16 {
		f.load("scout", 90, func(i int) loom.Draft {
			return loom.Draft{
				Tier: []loom.Tier{loom.Episodic, loom.Semantic, loom.Working}[i%3], Key: []string{"", "", "k"}[i%3], Sources: []string{fmt.Sprint(round, i)},
				Text: fmt.Sprintf("always new: a%[1]dx%[2]d b%[1]dx%[2]d c%[1]dx%[2]d d%[1]dx%[2]d e%[1]dx%[2]d", round, i),
			}
		})
		f.embedAll()
		f.must(f.pass())
		f.must(journal.Prune(t.Context(), f.store, time.Now().Add(2*journal.MaxAge), 1<<40))
		room, err := f.store.Room(t.Context())
		f.must(err)
		sizes = append(sizes, room.Size)
	}
	if f.audit(); sizes[15] > sizes[7]*21/20 {
		t.Errorf("the sizes are %v", sizes)
	}
}
