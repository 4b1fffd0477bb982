package rank

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// Thread is a conversation.
type Thread struct{ Entity, Conversation string }

// Place is a turn in one.
type Place struct {
	Thread
	Turn int64 // from 1; zero for a memory that is in no conversation
}

func (p Place) moved(by int64) Place { return Place{p.Thread, p.Turn + by} }

// Candidate is what the second stage knows of a memory.
type Candidate struct {
	Seq int64
	Place
	Author     string
	At         time.Time
	Words      int
	Traits     Traits
	Importance float64
	Confidence *float64 // of a fact
	Summary    bool
}

// Signal is one reason for a score.
type Signal struct {
	Name, Detail string
	Value        float64
}

// Result is a ranked memory. Its score is the sum of the parts, times each of the factors.
type Result struct {
	Seq            int64
	Score          float64
	Direct         bool // it matches by itself, and not only by its neighbours
	Parts, Factors []Signal
}

// scored is a candidate with its own match.
type scored struct {
	Candidate
	counts []int // of each term
	own    float64
}

func (m *Matches) score(candidates []Candidate) []scored {
	all := make([]scored, len(candidates))
	for i, c := range candidates {
		s := scored{Candidate: c, counts: make([]int, len(m.terms)), own: m.meaning[c.Seq].score}
		for j, t := range m.terms {
			s.counts[j] = t.countIn(c.Seq)
			s.own += t.worth * m.saturated(s.counts[j], float64(c.Words))
		}
		all[i] = s
	}
	return all
}

// lends returns the share of its own score that a turn gives to one that comes some turns later, or earlier if negative.
func (s scored) lends(distance int64) float64 {
	switch {
	case distance == 1 && s.Traits&Asks != 0:
		return toAnswer
	case distance == 1:
		return toNext
	case distance == -1:
		return toPrevious
	case distance > 0:
		return toSecondNext
	}
	return toSecondPrevious
}

func window() [4]int64 { return [4]int64{-2, -1, 1, 2} }

// Gaps returns up to n places that are not among the candidates, and would gain most from being beside them.
func (m *Matches) Gaps(candidates []Candidate, n int) []Place {
	gains := map[Place]float64{}
	for _, s := range m.score(candidates) {
		for _, distance := range window() {
			if s.Turn > 0 && s.Turn+distance > 0 {
				gains[s.moved(distance)] += s.own * s.lends(distance)
			}
		}
	}
	for _, c := range candidates {
		delete(gains, c.Place)
	}
	places := slices.SortedFunc(maps.Keys(gains), func(a, b Place) int {
		return cmp.Or(cmp.Compare(gains[b], gains[a]), cmp.Compare(a.Turn, b.Turn), cmp.Compare(a.Conversation, b.Conversation), cmp.Compare(a.Entity, b.Entity))
	})
	return places[:min(n, len(places))]
}

// ranking is one pass of the second stage.
type ranking struct {
	*Matches
	explain bool
	at      map[Place]*scored
	threads map[Thread][]int // how many of a conversation's candidates have each term
	named   map[string]bool  // by author
}

// Rank returns the candidates, best first. Their parts and factors are given only to explain.
func (m *Matches) Rank(candidates []Candidate, explain bool) []Result {
	r := ranking{m, explain, map[Place]*scored{}, map[Thread][]int{}, map[string]bool{}}
	all := m.score(candidates)
	for i, s := range all {
		if _, known := r.named[s.Author]; !known {
			r.named[s.Author] = m.question.names(s.Author)
		}
		if s.Turn == 0 {
			continue
		}
		if r.at[s.Place] = &all[i]; r.threads[s.Thread] == nil {
			r.threads[s.Thread] = make([]int, len(m.terms))
		}
		for j, count := range s.counts {
			r.threads[s.Thread][j] += min(count, 1)
		}
	}
	results := make([]Result, len(all))
	for i, s := range all {
		results[i] = Result{Seq: s.Seq, Direct: s.own > 0}
		r.addOwn(&results[i], s)
		r.addContext(&results[i], s)
		r.weigh(&results[i], s)
	}
	slices.SortFunc(results, func(a, b Result) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Seq, a.Seq)) })
	return results
}

func (r ranking) add(to *Result, name, detail string, value float64) {
	if to.Score += value; r.explain && value != 0 {
		to.Parts = append(to.Parts, Signal{name, detail, value})
	}
}

func (r ranking) multiply(to *Result, name, detail string, value float64) {
	if to.Score *= value; r.explain && value != 1 {
		to.Factors = append(to.Factors, Signal{name, detail, value})
	}
}

func (r ranking) addOwn(to *Result, s scored) {
	if !r.explain {
		to.Score = s.own
		return
	}
	like := r.meaning[s.Seq]
	r.add(to, "meaning", fmt.Sprintf("cosine %.2f", like.cosine), like.score)
	for j, t := range r.terms {
		r.add(to, "term", fmt.Sprintf("%q, which %d have", t.text, t.count), t.worth*r.saturated(s.counts[j], float64(s.Words)))
	}
}

func (r ranking) addContext(to *Result, s scored) {
	var lent, nearby, theme float64
	var near []*scored
	for _, distance := range window() {
		if n := r.at[s.moved(-distance)]; n != nil && s.Turn > 0 {
			lent, near = lent+n.own*n.lends(distance), append(near, n)
		}
	}
	for j, t := range r.terms {
		inThread := min(s.counts[j], 1) // a memory on its own is its whole conversation
		if s.Turn > 0 {
			inThread = r.threads[s.Thread][j]
		}
		theme += t.worth * r.saturated(inThread, r.average)
		if s.counts[j] > 0 || slices.ContainsFunc(near, func(n *scored) bool { return n.counts[j] > 0 }) {
			nearby += t.worth
		}
	}
	r.add(to, "neighbours", "lent by the turns beside it", lent)
	r.add(to, "window", "the terms within two turns", windowShare*nearby)
	r.add(to, "conversation", "the terms in its whole conversation", themeShare*theme)
}

func (r ranking) weigh(to *Result, s scored) {
	if r.named[s.Author] {
		r.multiply(to, "author", "named in the query", namedAuthor)
	}
	if r.question.period.covers(s.At) {
		r.multiply(to, "date", "at, or just after, a date in the query", namedDate)
	}
	if r.question.when && s.Traits&Dated != 0 {
		r.multiply(to, "time", "the query asks when, and it tells a time", answersWhen)
	}
	if s.Turn > 0 {
		r.multiply(to, "length", "in a conversation, a short turn says little", math.Pow(min(2, (1+float64(s.Words))/(1+r.average)), substance))
	}
	if s.Turn > 0 && s.Traits&Asks != 0 {
		r.multiply(to, "question", "it asks, and so may not tell", asking)
	}
	if s.Confidence != nil {
		r.multiply(to, "confidence", "of a fact", unsureFact+(sureFact-unsureFact)**s.Confidence)
	}
	if s.Summary {
		r.multiply(to, "summary", "it is second hand", secondHand)
	}
	r.multiply(to, "importance", "as its writer gave it", 1+importanceRange*(s.Importance-0.5))
}
