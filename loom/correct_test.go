package loom_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
)

func TestACorrectionSupersedesAndKeepsTheHistory(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		start := f.now
		first := f.write(loom.Draft{Tier: loom.Semantic, Text: "port 80", Key: "port", Tags: []string{"net"}, Pinned: true})
		f.now = f.now.Add(time.Hour)
		second := f.correct(first, loom.Correction{Text: "port 443"})
		if m := f.get(second); !m.Pinned || m.Key != "port" || m.Tags[0] != "net" || m.Supersedes != first {
			t.Errorf("the correction is %+v", m)
		}
		f.now = f.now.Add(time.Hour)
		f.write(loom.Draft{Tier: loom.Semantic, Text: "port 8443", Key: "port"})
		for at, want := range map[time.Time]string{
			{}: "port 8443", start.Add(-1 * time.Millisecond): "", start: "port 80", start.Add(time.Hour): "port 443", f.now: "port 8443",
		} {
			f.expect(loom.Query{Filter: loom.Filter{AsOf: at}}, want)
			f.expect(loom.Query{Filter: loom.Filter{AsOf: at}, Text: "port"}, want)
		}
		if versions, _, err := f.History(t.Context(), entity("scout"), second, store.Page{}); len(versions) != 3 || versions[2].ID != first || versions[2].State != loom.Superseded {
			t.Errorf("%+v, %v", versions, err)
		}
		f.refused(errOf(f.Correct(t.Context(), entity("scout"), second, loom.Correction{Text: "late"})), fault.Conflict, "not current")
	})
}

func TestACorrectedEpisodeKeepsItsPlaceAndLeavesItsSummary(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		wrong := f.write(loom.Draft{Text: "Acme ships on Monday.", Conversation: "c"})
		f.now = f.now.Add(time.Hour)
		f.write(loom.Draft{Text: "Ordered bolts.", Conversation: "c"})
		f.consolidate()
		f.correct(wrong, loom.Correction{Text: "Acme ships on Friday."})
		f.expect(loom.Query{}, "Ordered bolts.,Acme ships on Friday.")
		f.consolidate()
		if got := texts(f.recall(tier(loom.Summary)).Hits); !strings.Contains(got, "Friday") || !strings.Contains(got, "bolts") || strings.Contains(got, "Monday") {
			t.Errorf("the summary is %q", got)
		}
	})
}

func TestUndoTakesBackAllThatARunWrote(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		good, bad := f.inRun("good"), f.inRun("bad")
		good.write(loom.Draft{Tier: loom.Working, Key: "page", Text: "1", Pinned: true})
		fact := good.write(loom.Draft{Tier: loom.Semantic, Text: "true"})
		good.episodes("Sowed wheat.")
		bad.write(loom.Draft{Tier: loom.Working, Key: "page", Text: "2"})
		bad.write(loom.Draft{Tier: loom.Working, Key: "page", Text: "3"})
		bad.correct(fact, loom.Correction{Text: "false"})
		bad.write(loom.Draft{Text: "Poisoned it."})
		bad.write(loom.Draft{Tier: loom.Working, Key: "mood", Text: "bad"})
		good.write(loom.Draft{Tier: loom.Working, Key: "mood", Text: "good"})
		f.consolidate()
		bad.write(loom.Draft{Text: "hidden", Private: true})

		f.refused(errOf(f.Undo(t.Context(), entity("other"), "bad", false)), fault.Denied, "memory.write:scout")
		for _, dryRun := range []bool{true, false} {
			if r, err := f.Undo(t.Context(), person(grant.Operator), "bad", dryRun); r != (loom.Removal{Removed: 5, Derived: 1, Withheld: 1}) {
				t.Errorf("%+v, %v", r, err)
			}
		}
		f.must(errOf(f.Undo(t.Context(), entity("scout"), "bad", false)))
		f.expect(loom.Query{}, "good,Sowed wheat.,true,1")
		if f.consolidate().Episodes != 1 || f.usage("working").PinnedCount != 1 {
			t.Error("the good episode is not condensed again, or the pin is lost")
		}
	})
}

func TestForgettingTakesTheHistoryAndWhatWasDerived(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Episodic.MaxCount = 2
		evicted := f.episodes("The zebra escaped.", "Fed the cat.", "Fed the dog.")[0]
		f.consolidate()
		summary := f.recall(tier(loom.Summary)).Hits[0].ID
		f.write(loom.Draft{Tier: loom.Semantic, Text: "zebras escape", Sources: []string{summary}, Private: true})
		if r, err := f.Forget(t.Context(), person(grant.Operator), evicted); r.Derived != 2 {
			t.Errorf("forgetting what only a summary still has: %+v, %v", r, err)
		}
		f.consolidate()
		if got := texts(f.recall(tier(loom.Summary)).Hits); !strings.Contains(got, "cat") {
			t.Errorf("the other episodes are not condensed again: %q", got)
		}

		first := f.write(loom.Draft{Tier: loom.Semantic, Text: "zebra one"})
		second := f.correct(first, loom.Correction{Text: "zebra two"})
		third := f.correct(second, loom.Correction{Text: "zebra three"})
		f.must(errOf(f.Forget(t.Context(), entity("scout"), second)))
		f.expect(loom.Query{Text: "zebra"}, "zebra three")
		if r, err := f.Forget(t.Context(), entity("scout"), third); r.Removed != 2 || len(f.values(`SELECT id FROM memories WHERE text LIKE '%zebra%'`)) > 0 {
			t.Errorf("%+v, %v", r, err)
		}
		f.refused(errOf(f.Forget(t.Context(), entity("scout"), third)), fault.NotFound, "no memory")
	})
}

func TestForgottenTextIsInNoFile(t *testing.T) {
	dir := t.TempDir()
	s, err := store.OpenEmbedded("test", filepath.Join(dir, "test.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	f := newFixture(t, s)
	f.must(s.Migrate(t.Context(), schemas()...))
	id := f.write(loom.Draft{Text: strings.Repeat("The code is xylophone. ", 1000)}) // long enough for pages of its own
	f.load("scout", 200, func(i int) loom.Draft { return loom.Draft{Text: fmt.Sprint("filler ", i), Conversation: "c"} })
	f.consolidate()
	holds := func(text string) bool {
		files, _ := filepath.Glob(dir + "/*")
		var all []byte
		for _, file := range files {
			content, _ := os.ReadFile(file)
			all = append(all, content...)
		}
		return bytes.Contains(all, []byte(text))
	}
	token := f.values(`SELECT substr(terms, 4 * 12 + 6, 6) FROM memories WHERE id = ?`, id)[0] // of "is", less a prefix that the index may share
	if !holds("xylophone") || !holds(token) {
		t.Fatal("the search of the files does not work")
	}
	f.must(errOf(f.Forget(t.Context(), entity("scout"), id)))
	if holds("xylophone") || holds(token) {
		t.Errorf("the text: %t; its entry in the index: %t", holds("xylophone"), holds(token))
	}
}

func TestARetriedErasureTakesNothingNew(t *testing.T) {
	f := embedded(t)
	f.episodes("old")
	f.write(loom.Draft{Entity: "other", Text: "another's"})
	f.refused(errOf(f.Erase(t.Context(), person(grant.Operator), "scout")), fault.Denied, "owner")
	keyed := store.WithOperation(t.Context(), store.Operation{ID: "k"})
	f.must(errOf(f.Erase(keyed, person(grant.Owner), "scout")))
	f.episodes("new")
	f.must(errOf(f.Erase(keyed, person(grant.Owner), "scout")))
	f.expect(loom.Query{}, "new")
	f.expect(loom.Query{Entity: "other"}, "another's")
}
