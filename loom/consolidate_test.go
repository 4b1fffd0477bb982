package loom_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/model/modeltest"
	"github.com/rig/rig/loom"
)

// consolidate condenses all of scout's episodes.
func (f *fixture) consolidate() loom.Consolidated {
	f.tb.Helper()
	done, err := f.Consolidate(f.ctx(), entity("scout"), "scout", f.now)
	f.must(err)
	return done
}

func (f *fixture) pass() error { return f.ConsolidateDue(f.ctx(), func() bool { return true }) }

func (f *fixture) withModel(reply func(user string) (string, error)) {
	server := modeltest.New(f.tb)
	server.SetChat(func(_, user string) (string, error) { return reply(user) })
	f.settings.Model = configs.Models{{URL: server.URL, Name: "tiny"}}
}

// cited returns the sources of all summaries, sorted.
func (f *fixture) cited() (ids []string) {
	for _, h := range f.recall(tier(loom.Summary)).Hits {
		ids = append(ids, h.Sources...)
	}
	slices.Sort(ids)
	return ids
}

func TestEpisodesAreCondensedBeforeTheBudgetDropsThem(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Episodic.MaxCount = 20
		ids := f.episodes("The vault key is in drawer seven.")
		for i := range 39 {
			ids = append(ids, f.episodes(fmt.Sprint("Polled the feed, and found ", i))...)
			if f.must(f.pass()); i < 16 && f.cited() != nil || f.usage(loom.Backlog).Evicted+f.usage(loom.Backlog).Count > 0 {
				t.Fatalf("after %d episodes, %d are cited", i+2, len(f.cited()))
			}
		}
		if cited := f.cited(); len(cited) < 20 || !slices.Equal(cited, ids[:len(cited)]) || strings.Contains(strings.Join(f.events("memory.evicted"), ""), "backlog") {
			t.Errorf("%d are cited, and the evictions are %s", len(cited), f.events("memory.evicted"))
		}
		if hit := f.recall(loom.Query{Text: "where is the vault key?"}).Hits[0]; hit.Tier != loom.Summary || !strings.Contains(hit.Text, "drawer seven") {
			t.Errorf("%+v", hit)
		}
	})
}

func TestABurstThatOutrunsConsolidationIsStillCondensed(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Episodic.MaxCount = 1
		ids := f.episodes("Met Ann.", "Met Bo.", "Met Cy.")
		f.expect(loom.Query{Text: "met"}, "Met Cy.")
		if f.must(f.pass()); !slices.Equal(f.cited(), ids) || f.usage(loom.Backlog).Count != 0 {
			t.Errorf("cited %v of %v", f.cited(), ids)
		}
	})
}

func TestOldEpisodesAreCondensedByConversation(t *testing.T) {
	f := embedded(t)
	for _, d := range []loom.Draft{{Text: "Ann one.", Conversation: "a"}, {Text: "Bo.", Conversation: "b"}, {Text: "Ann two.", Conversation: "a"}, {Text: "Rule.", Pinned: true}} {
		d.At = f.now.Add(-100 * day)
		f.write(d)
	}
	f.now = f.now.Add(7*day - time.Minute)
	f.must(f.pass())
	f.expect(tier(loom.Summary), "")
	f.now = f.now.Add(2 * time.Minute)
	f.must(f.pass())
	f.expect(tier(loom.Summary), "2026-10-07: Bo.,2026-10-07: Ann one.\n2026-10-07: Ann two.")
}

func TestAHostThatLostItsTurnStoresNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		a, b := f.write(loom.Draft{Text: "first", Conversation: "a"}), f.write(loom.Draft{Text: "second", Conversation: "b"})
		stalled, resume, calls := make(chan struct{}), make(chan struct{}), make(chan int, 1)
		calls <- 1
		f.withModel(func(string) (string, error) {
			n := <-calls
			if calls <- n + 1; n == 2 { // as if the host froze, or died, with one summary stored
				close(stalled)
				<-resume
			}
			return fmt.Sprintf(`{"summary": "call %d"}`, n), nil
		})
		late := make(chan error)
		go func() { late <- errOf(f.Consolidate(t.Context(), entity("scout"), "scout", f.now)) }()
		<-stalled
		f.otherHost().consolidate()
		close(resume)
		f.refused(<-late, fault.Unavailable, "another host")
		if f.expect(tier(loom.Summary), "call 3,call 1"); !slices.Equal(f.cited(), []string{a, b}) {
			t.Errorf("cited %v", f.cited())
		}
	})
}

func TestWhatIsForgottenWhileTheModelThinksStaysForgotten(t *testing.T) {
	f := embedded(t)
	id := f.episodes("zebra")[0]
	f.withModel(func(string) (string, error) {
		return `{"summary": "zebra"}`, errOf(f.Forget(t.Context(), entity("scout"), id))
	})
	f.consolidate()
	f.expect(loom.Query{}, "")
}

func TestAModelsFactsAreProposals(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var prompt string
		f.withModel(func(user string) (string, error) {
			prompt = user
			return "<think>{hm}</think>```json\n" + `{"summary": "Bought bolts.", "facts": [{"text": "Acme sells bolts in Oslo.", "episodes": [1, 9]},
				"The moon is cheese.", {"text": "acme ships on  fridays."}]}` + "\n```", nil
		})
		known := f.write(loom.Draft{Tier: loom.Semantic, Text: "Acme ships on Fridays."})
		ids := f.episodes("Acme sells bolts.", "Acme ships on Fridays. Went to Oslo.", "Lunch.")
		if done := f.consolidate(); done != (loom.Consolidated{Episodes: 3, Summaries: 1, Facts: 2}) || strings.Contains(prompt, "Fridays") || f.get(known).Uses != 0 {
			t.Errorf("%+v from %s", done, prompt)
		}
		f.expect(loom.Query{Text: "cheese"}, "")
		proposals := f.recall(loom.Query{Filter: loom.Filter{Proposed: true}}).Hits
		moon, acme := proposals[0], proposals[1]
		if !slices.Equal(acme.Sources, ids[:2]) || !slices.Equal(moon.Sources, ids) {
			t.Errorf("the facts cite %v and %v of %v", acme.Sources, moon.Sources, ids)
		}
		f.refused(f.Review(t.Context(), entity("scout"), acme.ID, true), fault.Denied, "only a person")
		f.must(f.Review(t.Context(), person(grant.Operator), acme.ID, true))
		f.must(f.Review(t.Context(), person(grant.Operator), moon.ID, false))
		for _, id := range []string{moon.ID, acme.ID, ids[0]} {
			f.refused(f.Review(t.Context(), person(grant.Operator), id, true), fault.Conflict, "not a proposal")
		}
		f.budgets.Promotion = configs.Auto
		if f.episodes("More."); f.consolidate().Facts != 0 {
			t.Error("a fact that was known, accepted or rejected is proposed again")
		}
		f.withModel(func(string) (string, error) { return `{"summary": "s", "facts": ["Nuts are cheap."]}`, nil })
		f.episodes("Nuts.")
		f.consolidate()
		f.expect(tier(loom.Semantic), "Nuts are cheap.,Acme sells bolts in Oslo.,Acme ships on Fridays.")
	})
}

func TestWithoutItsModelOnlyWhatIsUrgentIsCondensed(t *testing.T) {
	f := embedded(t)
	f.withModel(func(string) (string, error) { return "", errors.New("down") })
	f.episodes("Old news.")
	f.now = f.now.Add(8 * day)
	if err := f.pass(); err == nil || f.cited() != nil {
		t.Errorf("an episode that could wait: %v, %v", err, f.cited())
	}
	f.budgets.Episodic.MaxCount = 1
	_ = f.pass()
	if f.expect(tier(loom.Summary), "2027-01-15: Old news."); !strings.Contains(f.events("memory.condensed")[0], "HTTP 500") {
		t.Errorf("the event is %s", f.events("memory.condensed"))
	}
	f.withModel(func(string) (string, error) { return "Sure! Here is a summary.", nil })
	if f.episodes("More news."); f.consolidate().Summaries != 1 || !strings.Contains(f.events("memory.condensed")[1], "not the JSON") {
		t.Errorf("the events are %s", f.events("memory.condensed"))
	}
}
