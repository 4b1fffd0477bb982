package rank

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/rig/rig/loom/internal/vectors"
)

// Corpus sums up the memories that are being searched.
type Corpus struct{ Count, Words int64 }

// List is the memories under one entry of the index, newest first.
type List struct {
	Postings []Posting
	Count    int // more than that, if the list was cut
}

// Matches are the memories that have something to do with a question.
type Matches struct {
	question Question
	average  float64 // words in a memory
	worth    float64 // of all the terms, with those that no memory has
	terms    []matched
	meaning  map[int64]likeness
	left     hits // that Next has yet to give
}

type matched struct {
	text   string
	worth  float64 // its weight in the question, times its rarity
	count  int
	byStep []List
}

// Match scores every memory in the lists, which are those of the question's entries.
func Match(q Question, corpus Corpus, lists []List) *Matches {
	m := &Matches{question: q, average: max(1, float64(corpus.Words)/max(1, float64(corpus.Count)))}
	for i, t := range q.terms {
		byStep := lists[i*steps:][:steps]
		count := byStep[0].Count
		rarity := math.Log(1 + (float64(max(0, corpus.Count-int64(count)))+0.5)/(float64(count)+0.5))
		if m.worth += t.weight * rarity; count > 0 {
			m.terms = append(m.terms, matched{t.text, t.weight * rarity, count, byStep})
		}
	}
	// With the shortest lists first, the longest are copied least.
	slices.SortStableFunc(m.terms, func(a, b matched) int { return cmp.Compare(a.count, b.count) })
	for _, t := range m.terms {
		m.left = merge(m.left, m.hitsOf(t))
	}
	return m
}

// saturated is BM25's credit for a term that a text of some words has count times.
func (m *Matches) saturated(count int, words float64) float64 {
	n := float64(count)
	return n * (saturation + 1) / (n + saturation*(1-lengthBias+lengthBias*words/m.average))
}

func (m *Matches) hitsOf(t matched) hits {
	var scores [MaxSize + 1][steps]float64
	for size := range scores {
		for step := range steps {
			scores[size][step] = t.worth * m.saturated(1<<step, math.Exp2(float64(size)/2))
		}
	}
	out := make(hits, len(t.byStep[0].Postings))
	more := [][]Posting{t.byStep[1].Postings, t.byStep[2].Postings}
	for i, p := range t.byStep[0].Postings {
		step := 0
		for j := range more {
			for ; len(more[j]) > 0 && more[j][0].Seq >= p.Seq; more[j] = more[j][1:] {
				if more[j][0].Seq == p.Seq {
					step = j + 1
				}
			}
		}
		out[i] = hit{p.Seq, scores[p.Size][step]}
	}
	return out
}

// countIn returns how often a memory has the term, as far as the index tells.
func (t matched) countIn(seq int64) (count int) {
	for step, list := range t.byStep {
		if _, has := slices.BinarySearchFunc(list.Postings, seq, func(p Posting, seq int64) int { return cmp.Compare(seq, p.Seq) }); !has {
			break
		}
		count = 1 << step
	}
	return count
}

type likeness struct{ cosine, score float64 }

// Blend adds the memories that are nearest in meaning, nearest first. Cosines mean something else
// for each model, so they are stretched between floor and the best. The best is worth a share of all
// the question's terms, and so counts for most when their words match little. It must come before [Matches.Next].
func (m *Matches) Blend(nearest []vectors.Near, floor float64) {
	var added hits
	m.meaning = map[int64]likeness{}
	for _, s := range nearest {
		if s.Cosine > floor {
			score := meaningShare * max(1, m.worth) * (s.Cosine - floor) / (nearest[0].Cosine - floor)
			added, m.meaning[s.Seq] = append(added, hit{s.Seq, score}), likeness{s.Cosine, score}
		}
	}
	slices.SortFunc(added, func(a, b hit) int { return cmp.Compare(b.seq, a.seq) })
	m.left = merge(m.left, added)
}

// Next returns the best n that it has not given yet. Of equals, the newer comes first.
func (m *Matches) Next(n int) (seqs []int64) {
	for heap.Init(&m.left); len(seqs) < n && len(m.left) > 0; heap.Pop(&m.left) {
		seqs = append(seqs, m.left[0].seq)
	}
	return seqs
}

type hit struct {
	seq   int64
	score float64
}

// hits are in falling order of seq, until they are made a heap.
type hits []hit

func merge(a, b hits) hits {
	out := make(hits, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].seq > b[0].seq:
			out, a = append(out, a[0]), a[1:]
		case a[0].seq < b[0].seq:
			out, b = append(out, b[0]), b[1:]
		default:
			out, a, b = append(out, hit{a[0].seq, a[0].score + b[0].score}), a[1:], b[1:]
		}
	}
	return append(append(out, a...), b...)
}

func (h hits) Len() int      { return len(h) }
func (h hits) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h hits) Less(i, j int) bool {
	return h[i].score > h[j].score || h[i].score == h[j].score && h[i].seq > h[j].seq
}
func (h *hits) Push(any) { panic("hits only shrink") }
func (h *hits) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
