package loom_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
)

// These benchmarks compare within one run, and report ratios. Run them with -benchtime 1x.

const (
	benchQueries = 400
	benchSmall   = 1000
)

// benchWords returns the words of the ith memory: 14 of 100,000, as unevenly used as those of a
// language once its 50 commonest are set aside. The most frequent is in about one memory in twenty.
func benchWords(i int) []string {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(uint64(i), 1)), 1.1, 50, 100_000)
	words := make([]string, 14)
	for j := range words {
		for n := zipf.Uint64() + 5000; n > 0; n /= 16 {
			words[j] += []string{"ba", "ko", "mi", "tu", "ra", "no", "vi", "du", "ga", "po", "zi", "lu", "fa", "jo", "ki", "wu"}[n%16]
		}
	}
	return words
}

func benchDraft(i int) loom.Draft {
	w := benchWords(i)
	text := fmt.Sprintf("The %s was in a %s, and it had to %s.", strings.Join(w[:5], " "), strings.Join(w[5:10], " "), strings.Join(w[10:], " "))
	return loom.Draft{Text: text, Conversation: fmt.Sprint("talk-", i/20)}
}

// benchQuery takes some words from one of the first n memories.
func benchQuery(i, n, words int) []string { return benchWords(i * 7919 % n)[:words] }

// filled is a Loom whose entity "huge" is at its full budget.
type filled struct {
	*fixture
	count int
}

func newFilled(b *testing.B, count int) filled {
	f := filled{embedded(b), count}
	f.budgets.Episodic, f.budgets.Consolidate = configs.Budget{MaxBytes: 1 << 40, MaxCount: max(count, benchSmall)}, nil
	f.load("small", benchSmall, benchDraft)
	f.load("huge", count, benchDraft)
	return f
}

func (f filled) search(name string, words int) func(int) {
	return func(i int) {
		n := map[string]int{"huge": f.count, "small": benchSmall}[name]
		found := f.recall(loom.Query{Entity: name, Text: strings.Join(benchQuery(i, n, words), " "), Page: store.Page{Limit: 10}})
		if len(found.Hits) == 0 || found.Notice != "" {
			f.tb.Fatalf("%d hits, %+v", len(found.Hits), found.Method)
		}
	}
}

func (f filled) writeOne(i int) {
	d := benchDraft(f.count + i)
	d.Entity = "huge"
	f.write(d)
}

// timings are in milliseconds, sorted.
type timings []float64

func (t timings) p50() float64 { return t[len(t)/2] }
func (t timings) p95() float64 { return t[len(t)*95/100] }
func (t timings) mean() (sum float64) {
	for _, ms := range t {
		sum += ms
	}
	return sum / float64(len(t))
}

// inTurns times two kinds of work alternately, so that a busy machine slows both.
func inTurns(n int, a, b func(int)) (timings, timings) {
	var all [2]timings
	for i := range n {
		for j, work := range []func(int){a, b} {
			began := time.Now()
			work(i)
			all[j] = append(all[j], time.Since(began).Seconds()*1000)
		}
	}
	slices.Sort(all[0])
	slices.Sort(all[1])
	return all[0], all[1]
}

func compare(b *testing.B, name, figure string, of func(timings) float64, n int, base, work func(int)) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			bases, works := inTurns(n, base, work)
			b.ReportMetric(of(bases), "base-"+figure+"-ms")
			b.ReportMetric(of(works), figure+"-ms")
			b.ReportMetric(of(works)/of(bases), "ratio")
			b.ReportMetric(works.p50()/bases.p50(), "ratio-of-medians")
		}
		b.ReportMetric(0, "ns/op")
	})
}

func BenchmarkRecall(b *testing.B) {
	f := newFilled(b, 100_000)
	f.must(f.store.Commit(b.Context(), store.SQL(`CREATE VIRTUAL TABLE plain USING fts5(text, tokenize = 'porter unicode61')`),
		store.SQL(`INSERT INTO plain SELECT text FROM memories WHERE entity = 'huge'`)))
	for _, words := range []int{1, 4, 8} {
		compare(b, fmt.Sprint("beside-FTS5/words=", words), "p95", timings.p95, benchQueries, func(i int) {
			f.values(`SELECT text FROM plain WHERE plain MATCH ? ORDER BY rank LIMIT 10`, strings.Join(benchQuery(i, f.count, words), " OR "))
		}, f.search("huge", words))
	}
}

func BenchmarkHybridRecall(b *testing.B) {
	f := newFilled(b, 100_000)
	f.withEmbeddings(func(text string) ([]float32, error) { // the model's own time is not Rig's
		hash := fnv.New64()
		hash.Write([]byte(text))
		random, v := rand.New(rand.NewPCG(hash.Sum64(), 0)), make([]float32, 768)
		for i := range v {
			v[i] = float32(random.IntN(200) - 100)
		}
		return v, nil
	})
	f.embedAll()
	for f.recall(loom.Query{Entity: "huge", Text: "load the vectors"}).Mode != "hybrid" {
		b.Log("the vectors take more than one search to load")
	}
	configured := f.settings.Embeddings
	with := func(embeddings configs.Models) func(int) {
		return func(i int) {
			f.settings.Embeddings = embeddings
			f.search("huge", 4)(i)
		}
	}
	compare(b, "beside-lexical", "p95", timings.p95, benchQueries, with(nil), with(configured))
}

func BenchmarkTenTimesTheMemories(b *testing.B) {
	alone, large, huge := newFilled(b, 0), newFilled(b, 100_000), newFilled(b, 1_000_000)
	compare(b, "recall", "p95", timings.p95, benchQueries, large.search("huge", 4), huge.search("huge", 4))
	compare(b, "small-entity-beside-it", "p95", timings.p95, benchQueries, alone.search("small", 4), huge.search("small", 4))
	compare(b, "write-at-full-budget", "mean", timings.mean, 5000, large.writeOne, huge.writeOne)
}
