// Package extract condenses episodes: by choosing among their sentences, or by asking a model.
// It reads no database and calls nothing.
package extract

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/loom/internal/words"
)

const (
	// A summary has up to a fifth of its episodes' bytes, within these bounds.
	shrink                 = 5
	minSummary, maxSummary = 350, 4 << 10
	maxSentence            = 280
	// maxRead is how much of one episode is considered.
	maxRead = 16 << 10
)

// Episode is one of the memories to condense.
type Episode struct {
	At           time.Time
	Author, Text string
}

type sentence struct {
	episode int
	text    string
	terms   []string
	cost    int // its bytes, with those of a label
	chosen  bool
}

// Sentences returns the part of an episode that is considered, in sentences.
func (e Episode) Sentences() []string { return words.Sentences(words.Head(e.Text, maxRead)) }

func termsOf(text string) (terms []string) {
	for _, t := range words.Split(text) {
		if t.Kind == words.Word || t.Kind == words.Joined {
			terms = append(terms, t.Text)
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// Summary returns the sentences that say most, in their order. Those of one episode are one line, with its day and its author.
//
// A summary is there to be found by the words of what it replaces. So the choice is greedy for words
// that no chosen sentence has yet, and a line that repeats with another number comes last.
func Summary(episodes []Episode) Digest {
	var all []sentence
	bytes, worth := 0, map[string]float64{}
	for i, e := range episodes {
		bytes += len(e.Text)
		for _, text := range e.Sentences() {
			s := sentence{episode: i, text: words.Head(text, maxSentence)}
			s.terms, s.cost = termsOf(s.text), len(s.text)+len(e.label())+1
			all = append(all, s)
		}
	}
	for _, s := range all {
		for _, term := range s.terms {
			if worth[term] = 1; strings.Trim(term, "0123456789/") == "" {
				worth[term] = 0.1
			}
		}
	}
	for room := min(max(bytes/shrink, minSummary), maxSummary); ; {
		best := mostTelling(all, worth, room)
		if best == nil {
			return render(episodes, all)
		}
		best.chosen, room = true, room-best.cost
		for _, term := range best.terms {
			delete(worth, term)
		}
	}
}

// mostTelling returns the sentence that fits and adds most for its length, or nil if none adds anything.
func mostTelling(all []sentence, worth map[string]float64, room int) (best *sentence) {
	most := 0.0
	for i, s := range all {
		if s.chosen || s.cost > room {
			continue
		}
		gain := 0.0
		for _, term := range s.terms {
			gain += worth[term]
		}
		if gain /= math.Sqrt(float64(len(s.text))); gain > most {
			best, most = &all[i], gain
		}
	}
	return best
}

func render(episodes []Episode, all []sentence) (d Digest) {
	var lines []string
	last := -1
	for _, s := range all {
		if s.chosen && s.episode == last {
			lines[len(lines)-1] += " " + s.text
		} else if s.chosen {
			lines, last, d.Lines = append(lines, episodes[s.episode].label()+s.text), s.episode, append(d.Lines, s.episode)
		}
	}
	d.Summary = strings.Join(lines, "\n")
	return d
}

func (e Episode) label() string {
	return strings.Join(strings.Fields(e.At.UTC().Format(time.DateOnly)+" "+words.Head(e.Author, 40)), " ") + ": "
}
