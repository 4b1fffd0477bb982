// Package rank decides which memories answer a question. It reads no database.
//
// It works in two stages. [Match] scores every memory that holds a term by BM25, from
// the index alone, and with the statistics of only the memories that are being searched.
// [Matches.Rank] takes the best of those with what else is known of them: their
// conversations, authors and dates, and how far they are trusted.
package rank

import (
	"math"
	"strings"
	"time"

	"github.com/rig/rig/loom/internal/words"
)

// steps is how many counts of a term the index can tell apart: 1, 2 and 4. It has an entry for each that a memory reaches.
const steps = 3

func entry(term string, step int) string { return term + strings.Repeat("\x00", step) }

// Traits are what a text is like, apart from its terms.
type Traits int

// The traits.
const (
	Asks  Traits = 1 << iota // it puts a question
	Dated                    // it says when something happened
)

// Description is what is kept of a memory so that it can be found.
type Description struct {
	Entries []string // of the index, each once
	Words   int
	Traits  Traits
}

// Describe analyses a memory. Labels are found like its text, but add nothing to its length.
func Describe(text string, labels []string, at time.Time) Description {
	d := Description{Entries: []string{dayTerm(at), monthTerm(at)}}
	if strings.ContainsAny(text, "?？") {
		d.Traits |= Asks
	}
	counts := map[string]int{}
	add := func(t words.Term) {
		counts[t.Text]++
		for step := range steps {
			if counts[t.Text] == 1<<step && (step == 0 || t.Kind != words.Stop) {
				d.Entries = append(d.Entries, entry(t.Text, step))
			}
		}
	}
	for _, t := range words.Split(text) {
		if add(t); t.Kind == words.Word {
			d.Words++
		}
		if tellsTime(t.Text) {
			d.Traits |= Dated
		}
	}
	for _, t := range words.Split(strings.Join(labels, " ")) {
		add(t)
	}
	return d
}

// MaxSize is the largest result of [Size].
const MaxSize = 31

// Size puts a number of words on a scale that fits five bits, each step 41% above the last.
func Size(words int) int { return min(int(math.Round(2*math.Log2(float64(max(words, 1))))), MaxSize) }

// Posting is a memory in the list of an entry.
type Posting struct {
	Seq  int64
	Size int // see [Size]
}
