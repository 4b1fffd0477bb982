package rank

import (
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/loom/internal/words"
)

// MaxTerms is how many distinct terms of a question count.
const MaxTerms = 64

// Question is the text of a search, analysed.
type Question struct {
	terms  []term
	period period
	when   bool // it asks for a time
}

type term struct {
	text   string
	weight float64
}

// Parse analyses any text. now gives "yesterday" its meaning.
func Parse(text string, now time.Time) Question {
	var q Question
	var common []term
	for _, t := range words.Split(text) {
		list, weight := &q.terms, 1.0
		switch t.Kind {
		case words.Stop:
			list = &common
		case words.Character:
			weight = characterWeight
		case words.Word, words.Joined:
			if frames(t.Text) {
				weight = frameWeight
			}
		}
		if len(*list) < MaxTerms && !slices.ContainsFunc(*list, func(known term) bool { return known.text == t.Text }) {
			*list = append(*list, term{t.Text, weight})
		}
	}
	if len(q.terms) == 0 { // stop words count only when there is nothing else
		q.terms = common
	}
	lower := strings.ToLower(strings.TrimSpace(text))
	q.when = slices.ContainsFunc([]string{"when ", "how long", "what date", "what day", "what year", "which year", "which month"},
		func(opening string) bool { return strings.HasPrefix(lower, opening) })
	q.period = periodIn(lower, now.UTC())
	for _, text := range q.period.terms() {
		q.terms = append(q.terms, term{text, 1})
	}
	return q
}

// frames reports whether a term, which is a stem, is more often part of the asking than of what is asked about.
func frames(term string) bool {
	switch term {
	case "kind", "type", "sort", "mani", "much", "mention", "describ", "say", "tell", "like", "get", "go", "make", "take",
		"thing", "way", "time", "happen", "use", "recent", "ever":
		return true
	}
	return false
}

// Terms returns how many terms the question has.
func (q Question) Terms() int { return len(q.terms) }

// Entries returns the entries of the index whose lists [Match] needs.
func (q Question) Entries() (all []string) {
	for _, t := range q.terms {
		for step := range steps {
			all = append(all, entry(t.text, step))
		}
	}
	return all
}

// names reports whether the question has a word of an author's name.
func (q Question) names(author string) bool {
	return slices.ContainsFunc(words.Split(author), func(part words.Term) bool {
		return part.Kind == words.Word && slices.ContainsFunc(q.terms, func(t term) bool { return t.text == part.Text })
	})
}
