package loom_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/model/modeltest"
	"github.com/rig/rig/loom"
)

// evictAll leaves the summaries, and what is pinned, as the only record of the episodes.
func (f *fixture) evictAll() {
	f.tb.Helper()
	f.consolidate()
	before := f.budgets
	f.budgets.Episodic.MaxBytes, f.budgets.History.MaxBytes = 1, 1
	f.must(f.Sweep(f.ctx()))
	f.budgets = before
}

func TestUndoAndForgetReachASummaryOfWhatWasEvictedAndKeepItsOtherLines(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.inRun("bad").episodes("Pay tapir.")
		ids := f.inRun("good").episodes("Saw a zebra.", "Fed the okapi.")
		f.evictAll()
		f.imports(person(grant.Owner), "twin", f.export(person(grant.Owner), "scout"))
		if r, err := f.Undo(t.Context(), person(grant.Operator), "bad", false); r != (loom.Removal{Derived: 2}) || err != nil {
			t.Errorf("%+v, %v", r, err)
		}
		f.expect(loom.Query{Entity: "twin"}, "2027-01-15: Saw a zebra.\n2027-01-15: Fed the okapi.")
		f.must(errOf(f.Forget(t.Context(), entity("scout"), ids[0])))
		f.expect(loom.Query{}, "2027-01-15: Fed the okapi.")
		f.must(errOf(f.Undo(t.Context(), person(grant.Operator), "good", false)))
		f.expect(loom.Query{}, "")
	})
}

func TestRacingForgetsBringNoLineBack(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ids := f.episodes("Saw a zebra.", "Fed the okapi.", "Paid tapir.", "Met a quokka.")
		f.evictAll()
		results := make(chan error)
		for _, id := range ids[1:] {
			go func() { results <- errOf(f.otherHost().Forget(t.Context(), entity("scout"), id)) }()
		}
		f.must(errors.Join(<-results, <-results, <-results))
		f.expect(loom.Query{}, "2027-01-15: Saw a zebra.")
	})
}

func TestASummaryIsFoundWhenHistoryHasDroppedTheVersionThatItCites(t *testing.T) {
	for name, test := range map[string]func(f *fixture, id string){
		"forgotten": func(f *fixture, id string) { f.must(errOf(f.Forget(f.ctx(), entity("scout"), id))) },
		"corrected": func(f *fixture, id string) { f.correct(id, loom.Correction{Text: "The code is platypus."}) },
		"hidden":    func(f *fixture, id string) { f.correct(id, loom.Correction{Private: true}) },
	} {
		f := embedded(t)
		id := f.correct(f.episodes("The code is wombat.")[0], loom.Correction{Author: "ada"})
		f.episodes("Saw a zebra.")
		f.consolidate()
		id = f.correct(f.correct(id, loom.Correction{Author: "bob"}), loom.Correction{Pinned: new(true)})
		f.evictAll()
		test(f, id)
		found, err := f.Recall(t.Context(), person(grant.Operator), loom.Query{Entity: "scout", Text: "wombat"})
		if len(found.Hits) > 0 || err != nil {
			t.Errorf("%s, it is still recalled as %q, %v", name, texts(found.Hits), err)
		}
		if f.audit(); len(f.recall(loom.Query{Text: "zebra"}).Hits) != 1 {
			t.Errorf("%s, it took another episode along", name)
		}
	}
}

func TestAModelsSummaryOutlivesACorrectionAndItsLossIsCounted(t *testing.T) {
	f := embedded(t)
	f.withModel(func(string) (string, error) { return `{"summary": "A zebra, and wombat."}`, nil })
	id := f.episodes("The code is wombat.", "Saw a zebra.")[0]
	f.consolidate()
	id = f.correct(id, loom.Correction{Pinned: new(true)})
	f.evictAll()
	id = f.correct(id, loom.Correction{Text: "It is platypus."})
	f.expect(tier(loom.Summary), "A zebra, and wombat.\nCorrected since: It is platypus.")
	if r, err := f.Forget(t.Context(), entity("scout"), id); r.Lost != 1 || err != nil {
		t.Errorf("%+v, %v", r, err)
	}
	f.expect(loom.Query{}, "")
}

func TestWhatCitesAnEvictedPrivateEpisodeIsPrivateAndWhatStaysOpenIsCounted(t *testing.T) {
	f := embedded(t)
	secret := f.write(loom.Draft{Text: "A confidence.", Private: true})
	f.evictAll()
	open := f.episodes("Gossip.")[0]
	f.write(loom.Draft{Entity: "other", Text: "Heard gossip.", Sources: []string{open}})
	stored, err := f.Correct(t.Context(), entity("scout"), open, loom.Correction{Private: true})
	if m := f.get(f.write(loom.Draft{Text: "From it.", Sources: []string{secret}})); !m.Private || stored.Exposed != 1 || err != nil {
		t.Errorf("%+v, %+v, %v", m, stored, err)
	}
}

func TestAnImportNeverGoesBackInTime(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		owner := person(grant.Owner)
		fact := f.write(loom.Draft{Tier: loom.Semantic, Text: "Friday"})
		f.write(loom.Draft{Tier: loom.Working, Key: "page", Text: "1"})
		f.episodes("Saw a zebra.")
		old := f.export(owner, "scout")
		for _, text := range []string{"Monday", "Thursday"} {
			f.now = f.now.Add(time.Hour)
			fact = f.correct(fact, loom.Correction{Text: text})
			f.write(loom.Draft{Tier: loom.Working, Key: "page", Text: text})
		}
		f.evictAll()
		f.imports(owner, "twin", old)
		f.imports(owner, "twin", f.export(owner, "scout"))
		if done := f.imports(owner, "scout", old); done.Added != 0 {
			t.Errorf("%+v", done)
		}
		for _, name := range []string{"scout", "twin"} {
			f.expect(loom.Query{Entity: name, Filter: loom.Filter{Tier: loom.Semantic}}, "Thursday")
			f.expect(loom.Query{Entity: name, Filter: loom.Filter{Tier: loom.Working}}, "Thursday")
		}
		note := loom.Memory{Draft: loom.Draft{Tier: loom.Semantic, Text: "A diagnosis."}}
		f.imports(owner, "scout", []loom.Memory{note})
		note.Private = true
		if done := f.imports(owner, "scout", []loom.Memory{note}); done.Refused != 1 || !strings.Contains(done.Problems[0].Err.Error(), "--private") {
			t.Errorf("%+v", done)
		}
	})
}

func TestPinningIsNoWayToPushAQuietEntityOut(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.settings.MaxBytes = 1000
		f.episodes("quiet")
		var err error
		for i := 0; err == nil && i < 1000; i++ {
			_, err = f.try(loom.Draft{Entity: "busy", Text: strings.Repeat("x", 100), Pinned: true})
		}
		f.refused(err, fault.OverBudget, "loom.max_bytes")
		f.expect(loom.Query{}, "quiet")
	})
}

func TestOneTextThatAModelCannotTakeHoldsUpNoOther(t *testing.T) {
	f := embedded(t)
	f.withModel(func(prompt string) (string, error) {
		if strings.Contains(prompt, "poison") {
			return "", modeltest.ErrRefused
		}
		return `{"summary": "by the model"}`, nil
	})
	f.withEmbeddings(func(text string) ([]float32, error) {
		if text == "poison" {
			return nil, errors.New("out of memory")
		}
		return byTopic(0)(text)
	})
	for i, text := range []string{"poison", "a car"} {
		f.write(loom.Draft{Text: text, Conversation: fmt.Sprint(i)})
	}
	for range 10 {
		_, _ = f.Embed(t.Context())
	}
	f.expectMode("automobile", "a car", "hybrid", "")
	f.now = f.now.Add(8 * day)
	f.must(f.pass())
	f.expect(tier(loom.Summary), "by the model,2027-01-15: poison")
}
