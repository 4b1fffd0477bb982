package loom_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
)

// everything returns all that a caller can get to see of scout's memory, by any read.
func (f *fixture) everything(caller grant.Holder, ids []string) string {
	ctx, seen := f.ctx(), &strings.Builder{}
	for _, q := range []loom.Query{{}, {Text: "plan", Explain: true}, {Text: "plan", Filter: loom.Filter{AsOf: f.now}}, {Filter: loom.Filter{Conversation: "c"}}} {
		q.Entity, q.Peek = "scout", true
		found, _ := f.Recall(ctx, caller, q)
		fmt.Fprint(seen, found)
	}
	made, _ := f.Context(ctx, caller, loom.ContextQuery{Entity: "scout", Text: "plan"})
	_, going, _ := f.DryRun(ctx, caller, loom.Trial{Budget: configs.Budget{MaxBytes: 1}})
	fmt.Fprint(seen, made, going)
	for _, id := range ids {
		m, _ := f.Get(ctx, caller, id)
		versions, _, _ := f.History(ctx, caller, id, store.Page{})
		fmt.Fprint(seen, m, versions)
	}
	if memories, err := f.Export(ctx, caller, "scout"); err == nil {
		f.must(memories(func(m loom.Memory) error { return errOf(fmt.Fprint(seen, m)) }))
	}
	return seen.String()
}

func TestPrivateMemoryAndWhatDerivesFromItIsForTheEntityAndTheOwner(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.PrivateInContext = true
		open := f.write(loom.Draft{Text: "plan OPEN", Conversation: "c"})
		episode := f.write(loom.Draft{Text: "HUSH beside it", Conversation: "c", Private: true})
		private := []string{
			episode, f.write(loom.Draft{Tier: loom.Semantic, Text: "plan HUSH cited", Sources: []string{episode}, Pinned: true}),
			f.write(loom.Draft{Tier: loom.Working, Key: "k", Text: "plan HUSH", Private: true}), f.write(loom.Draft{Tier: loom.Working, Key: "k", Text: "plan HUSH rewritten"}),
		}
		f.consolidate()
		events, err := journal.After(t.Context(), f.store, "", 0, 100)
		f.must(err)
		late := f.write(loom.Draft{Tier: loom.Semantic, Text: "plan HUSH at first open"})
		f.write(loom.Draft{Text: "plan HUSH citing that", Sources: []string{late}})
		f.correct(late, loom.Correction{Private: true})

		operator := person(grant.Operator)
		for _, c := range []struct {
			caller        grant.Holder
			open, private bool
		}{
			{entity("scout"), true, true}, {person(grant.Owner), true, true}, {operator, true, false}, {person(grant.Watcher), false, false},
			{entity("other"), false, false}, {entity("other", grant.Grant{Verb: grant.MemoryRead, Target: "*"}), true, false},
		} {
			if seen := f.everything(c.caller, append(private, open, late)); strings.Contains(seen, "OPEN") != c.open || strings.Contains(seen, "HUSH") != c.private {
				t.Errorf("%s sees %s", c.caller.Name, seen)
			}
			var shown string
			for _, e := range events {
				shown += string(e.SeenBy(c.caller).Data)
			}
			for _, id := range private {
				if strings.Contains(shown, id) != c.private {
					t.Errorf("%s sees the events %s", c.caller.Name, shown)
				}
			}
		}
		for _, err := range []error{
			errOf(f.Write(t.Context(), operator, loom.Draft{Entity: "scout", Tier: loom.Working, Key: "k", Text: "mine"})),
			errOf(f.Correct(t.Context(), operator, episode, loom.Correction{Text: "mine"})), errOf(f.Forget(t.Context(), operator, episode)),
		} {
			f.refused(err, fault.Denied, "memory.private:scout")
		}
		if guess, err := f.Write(t.Context(), operator, loom.Draft{Entity: "scout", Tier: loom.Semantic, Text: "plan HUSH cited"}); guess.Known || err != nil {
			t.Errorf("an operator's guess at a private fact got %+v, %v", guess, err)
		}
	})
}

func TestASpaceIsSearchedByThoseWhoAreGrantedIt(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.spaces = []string{"space:team"}
		read, write := grant.Grant{Verb: grant.SpaceRead, Target: "team"}, grant.Grant{Verb: grant.SpaceWrite, Target: "team"}
		own, private := f.write(loom.Draft{Text: "my own plan for it"}), f.write(loom.Draft{Text: "hush", Private: true})
		shared := loom.Draft{Entity: "space:team", Tier: loom.Semantic, Text: "shared plan", Sources: []string{own}}
		f.refused(errOf(f.Write(t.Context(), entity("scout", read), shared)), fault.Denied, "space.write:team")
		f.must(errOf(f.Write(t.Context(), entity("scout", write), shared)))
		shared.Sources = []string{private}
		f.refused(errOf(f.Write(t.Context(), entity("scout", write), shared)), fault.Invalid, "nothing that is private")

		f.expect(loom.Query{Text: "plan"}, "my own plan for it")
		if found, err := f.Recall(t.Context(), entity("scout", read), loom.Query{Entity: "scout", Text: "plan"}); texts(found.Hits) != "shared plan,my own plan for it" {
			t.Errorf("with the grant: %q, %v", texts(found.Hits), err)
		}
		if r, err := f.Forget(t.Context(), entity("scout", write), own); r != (loom.Removal{Removed: 1, Derived: 1}) {
			t.Errorf("%+v, %v", r, err)
		}
	})
}
