package loom_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/loom"
)

func TestAMemoryComesBackWhole(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		d := loom.Draft{
			Entity: "scout", Tier: loom.Semantic, Text: "x'ff'", Key: "k", Author: "a label", Conversation: "c", At: f.now.Add(-time.Hour),
			Tags: []string{"supplier", "é"}, Sources: []string{"https://example.com/a"}, Importance: new(1.0), Confidence: new(0.625), Pinned: true, Private: true,
		}
		id := f.inRun("r1").write(d)
		want := loom.Memory{Draft: d, ID: id, Actor: "scout", Run: "r1", CreatedAt: f.now, State: loom.Current, CurrentFrom: f.now}
		if diff := cmp.Diff(want, f.get(id), cmpopts.IgnoreUnexported(want)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestBadDraftsAreRefused(t *testing.T) {
	f := embedded(t)
	for want, d := range map[string]loom.Draft{
		"text is empty":        {Text: " \n"},
		"is not a tier":        {Text: "a", Tier: "long"},
		"only consolidation":   {Text: "a", Tier: loom.Summary},
		"holds a NUL":          {Text: "a\x00"},
		"key is 257 bytes":     {Text: "a", Key: strings.Repeat("k", 257)},
		"33 tags":              {Text: "a", Tags: make([]string, 33)},
		"a source is empty":    {Text: "a", Sources: []string{" "}},
		"importance is 1.5":    {Text: "a", Importance: new(1.5)},
		"only a fact has":      {Text: "a", Confidence: new(0.5)},
		"give a key":           {Text: "a", Expect: loom.Absent},
		"a day in the future":  {Text: "a", At: f.now.Add(25 * time.Hour)},
		"whole budget is 3276": {Text: strings.Repeat("a", 40_000), Tier: loom.Working},
	} {
		if _, err := f.try(d); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	f.expect(loom.Query{}, "")
}

func TestCompareAndSetLosesNoIncrement(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		counter := loom.Draft{Tier: loom.Working, Key: "n", Text: "0", Expect: loom.Absent}
		f.write(counter)
		f.refused(errOf(f.try(counter)), fault.Conflict, "is taken")
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for host, done := f.otherHost(), 0; done < 3; {
					read := host.recall(loom.Query{Filter: loom.Filter{Tier: loom.Working, Key: "n"}}).Hits
					if len(read) != 1 {
						t.Errorf("the key has %d entries", len(read))
						return
					}
					n, _ := strconv.Atoi(read[0].Text)
					if _, err := host.try(loom.Draft{Tier: loom.Working, Key: "n", Text: fmt.Sprint(n + 1), Expect: read[0].ID}); err == nil {
						done++
					} else if fault.KindOf(err) != fault.Conflict {
						t.Error(err)
						return
					}
				}
			})
		}
		writers.Wait()
		f.expect(loom.Query{}, "12")
	})
}

func TestTheSameTextOrKey500TimesIsOneEntry(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		each := 10
		if f.store.Remote() {
			each = 2
		}
		var writers sync.WaitGroup
		for w := range 50 {
			writers.Go(func() {
				for i := range each {
					for _, d := range []loom.Draft{
						{Tier: loom.Semantic, Text: []string{"Acme ships on Fridays", " ACME  ships\non fridays"}[(w+i)%2]},
						{Tier: loom.Semantic, Text: fmt.Sprint("the price is ", w, i), Key: "price"},
					} {
						if _, err := f.try(d); err != nil {
							t.Error(err)
						}
					}
				}
			})
		}
		writers.Wait()
		if n, fact := f.usage("semantic").Count, f.recall(loom.Query{Text: "acme"}).Hits[0]; n != 2 || fact.Uses != int64(50*each-1) {
			t.Errorf("there are %d entries, and one was stated again %d times", n, fact.Uses)
		}
	})
}

func TestAFactStatedAgainKeepsWhatEitherSaid(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.write(loom.Draft{Tier: loom.Semantic, Text: "blue", Tags: []string{"a"}})
		id := f.write(loom.Draft{Tier: loom.Semantic, Text: "Blue", Tags: []string{"b"}, Key: "door", Pinned: true})
		again, err := f.Write(t.Context(), entity("scout"), loom.Draft{Entity: "scout", Tier: loom.Semantic, Text: "BLUE"})
		if m := f.get(id); err != nil || again != (loom.Stored{ID: id, Known: true}) || !m.Pinned || fmt.Sprint(m.Tags) != "[a b]" {
			t.Errorf("%+v, %v, %+v", again, err, m)
		}
		f.write(loom.Draft{Tier: loom.Semantic, Text: "blue", Key: "car"})
		f.expect(loom.Query{}, "blue,Blue")
	})
}

func TestConfidenceDecaysWithDisuseAndGrowsWithUse(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.budgets.HalfLife = configs.Duration(100 * day)
		used, idle := f.write(loom.Draft{Tier: loom.Semantic, Text: "port alpha"}), f.write(loom.Draft{Tier: loom.Semantic, Text: "port beta"})
		pinned := f.write(loom.Draft{Tier: loom.Semantic, Text: "a rule", Pinned: true})
		f.now = f.now.Add(100 * day)
		before := f.store.Stats().Batches
		for range 20 {
			f.must(errOf(f.Recall(t.Context(), entity("scout"), loom.Query{Entity: "scout", Text: "alpha"})))
		}
		f.must(f.SaveUses(t.Context()))
		if writes := f.store.Stats().Batches - before; writes != 1 {
			t.Errorf("twenty reads cost %d writes", writes)
		}
		other := f.otherHost()
		if u, i, p := other.get(used), other.get(idle), other.get(pinned); *u.Confidence < 0.78 || u.Uses != 20 || *i.Confidence != 0.4 || *p.Confidence != 0.8 {
			t.Errorf("used %d times: %g; idle: %g; pinned: %g", u.Uses, *u.Confidence, *i.Confidence, *p.Confidence)
		}
		f.expect(loom.Query{Text: "port"}, "port alpha,port beta")
		if f.write(loom.Draft{Tier: loom.Semantic, Text: "port beta"}); *f.get(idle).Confidence != 0.52 {
			t.Errorf("stated again, it has %g", *f.get(idle).Confidence)
		}
	})
}

func TestSecretsAreRedactedBeforeStorage(t *testing.T) {
	f := embedded(t)
	f.secrets = []string{"tulip-9"}
	key := "sk-" + "ant-api03-" + strings.Repeat("a1B2", 10)
	stored, err := f.Write(t.Context(), entity("scout"), loom.Draft{
		Entity: "scout", Text: "logged in with tulip-9 and " + key, Tags: []string{"tulip-9"}, Sources: []string{"https://ada:" + "hunter22@example.com/"},
	})
	f.must(err)
	corrected := f.get(f.correct(stored.ID, loom.Correction{Text: "it is tulip-9"}))
	rows := strings.Join(f.values(`SELECT text || tags || sources FROM memories`), "")
	if stored.Redacted != 4 || corrected.Text != "it is [secret]" || strings.Contains(rows, "tulip") || strings.Contains(rows, "a1B2") || strings.Contains(rows, "hunter") {
		t.Errorf("%+v, %s", stored, rows)
	}
	f.expect(loom.Query{Text: "tulip-9"}, "")
}
