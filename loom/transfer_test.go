package loom_test

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/loom"
)

func linesOf(n int, memory func(int) loom.Memory) iter.Seq2[loom.Line, error] {
	return func(yield func(loom.Line, error) bool) {
		for i := range n {
			if !yield(loom.Line{Number: i + 1, Memory: memory(i)}, nil) {
				return
			}
		}
	}
}

func (f *fixture) imports(caller grant.Holder, name string, memories []loom.Memory) loom.Imported {
	f.tb.Helper()
	done, err := f.Import(f.ctx(), caller, name, linesOf(len(memories), func(i int) loom.Memory { return memories[i] }))
	f.must(err)
	return done
}

// load stores many memories quickly.
func (f *fixture) load(name string, n int, draft func(int) loom.Draft) {
	f.tb.Helper()
	done, err := f.Import(f.ctx(), entity(name), name, linesOf(n, func(i int) loom.Memory { return loom.Memory{Draft: draft(i)} }))
	if err != nil || done.Added != n {
		f.tb.Fatalf("%+v, %v", done, err)
	}
}

// lived gives scout a memory of every kind.
func (f *fixture) lived() {
	f.budgets.Episodic.MaxCount = 3
	run := f.inRun("r1")
	run.write(loom.Draft{Text: "condensed long ago", Conversation: "c"})
	f.consolidate()
	ids := run.episodes("evicted", "one", "two", "three")
	run.write(loom.Draft{Tier: loom.Working, Key: "k", Text: "old", Private: true})
	f.now = f.now.Add(time.Hour)
	run.write(loom.Draft{Tier: loom.Working, Key: "k", Text: "new"})
	f.correct(f.write(loom.Draft{Tier: loom.Semantic, Text: "wrong", Sources: ids[2:3], Tags: []string{"t"}, Pinned: true}), loom.Correction{Text: "right"})
	f.write(loom.Draft{Tier: loom.Semantic, Text: "right"})
}

func TestAnExportImportsBackWhole(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.lived()
		owner := person(grant.Owner)
		before := f.export(owner, "scout")
		if done := f.imports(owner, "scout", before); done.Added != 0 || done.Known != 9 {
			t.Errorf("into itself: %+v", done)
		}
		if removed, err := f.Erase(t.Context(), owner, "scout"); removed.Removed != 9 || len(f.values(`SELECT id FROM memories UNION SELECT entity FROM memory_usage`)) > 0 {
			t.Errorf("erasing: %+v, %v", removed, err)
		}
		f.now = f.now.Add(day)
		f.imports(owner, "scout", before)
		if diff := cmp.Diff(before, f.export(owner, "scout"), cmpopts.IgnoreUnexported(loom.Memory{})); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAnExportImportsIntoAnotherEntityWithItsLinks(t *testing.T) {
	f := embedded(t)
	f.lived()
	owner := person(grant.Owner)
	for _, added := range []int{9, 0} {
		if done := f.imports(owner, "twin", f.export(owner, "scout")); done.Added != added || done.Refused > 0 {
			t.Errorf("%+v", done)
		}
	}
	fact := f.recall(loom.Query{Entity: "twin", Text: "right"}).Hits[0]
	if source, former := f.get(fact.Sources[0]), f.get(fact.Supersedes); source.Entity != "twin" || source.Text != "two" || former.Entity != "twin" {
		t.Errorf("it cites %+v and supersedes %+v", source, former)
	}
	done := f.imports(person(grant.Operator), "third", f.export(owner, "scout"))
	if done.Refused != 2 || slices.ContainsFunc(f.export(owner, "third"), func(m loom.Memory) bool { return m.Actor != "operator" || m.Run != "" || m.Private }) {
		t.Errorf("an operator's import: %+v, %+v", done, f.export(owner, "third"))
	}
}

func TestImportingTwiceAddsNothingAndABadLineIsNamed(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.Semantic.MaxBytes = 30
		var memories []loom.Memory
		for _, d := range []loom.Draft{
			{Text: "ok"}, {Text: "ok"}, {Text: " "}, {Tier: loom.Semantic, Text: "a fact"}, {Tier: loom.Semantic, Text: "A  FACT"},
			{Tier: loom.Working, Key: "k", Text: "first"}, {Tier: loom.Working, Key: "k", Text: "second"},
			{Tier: loom.Semantic, Text: strings.Repeat("p", 20), Pinned: true}, {Tier: loom.Semantic, Text: strings.Repeat("q", 20), Pinned: true},
		} {
			memories = append(memories, loom.Memory{Draft: d})
		}
		for _, added := range []int{6, 0} {
			done := f.imports(entity("scout"), "scout", memories)
			if p := done.Problems; done.Added != added || done.Refused != 2 || p[0].Number != 3 || p[1].Number != 9 || !strings.Contains(p[1].Err.Error(), "pinned") {
				t.Errorf("%+v", done)
			}
			f.now = f.now.Add(time.Hour)
		}
		f.expect(loom.Query{}, strings.Repeat("p", 20)+",second,a fact,ok,ok")
	})
}

func TestAnImportThatBreaksOffKeepsWhatItHas(t *testing.T) {
	f := embedded(t)
	_, err := f.Import(t.Context(), entity("scout"), "scout", func(yield func(loom.Line, error) bool) {
		_ = yield(loom.Line{Memory: loom.Memory{Draft: loom.Draft{Text: "kept"}}}, nil) && yield(loom.Line{}, errors.New("cut"))
	})
	if err == nil || !strings.Contains(err.Error(), "after adding 1") {
		t.Error(err)
	}
	f.expect(loom.Query{}, "kept")
}
