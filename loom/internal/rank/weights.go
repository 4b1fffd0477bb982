package rank

// The weights of ranking. Those of words, conversations and questions are round values from a wide plateau
// on LoCoMo, whose benchmark shows what a change costs. It has no facts or summaries, so theirs are judgement.
const (
	// BM25's k1 and b.
	saturation, lengthBias = 0.9, 0.6

	// Of a question's terms, beside 1 for a word.
	characterWeight = 0.3
	frameWeight     = 0.5

	// The shares of its own score that a turn lends.
	toAnswer                     = 0.6
	toNext, toSecondNext         = 0.1, 0.2 // the next is another's turn, and the second next the same speaker's
	toPrevious, toSecondPrevious = 0.2, 0.1

	// The shares of the question's terms that a memory gets for having them near, and for being nearest in meaning.
	windowShare, themeShare, meaningShare = 0.5, 0.25, 0.5

	// Factors.
	namedAuthor, namedDate, answersWhen = 1.6, 1.8, 1.4
	asking, secondHand                  = 0.9, 0.7
	unsureFact, sureFact                = 0.6, 1.5
	importanceRange                     = 0.4
	substance                           = 0.1 // an exponent of a turn's length
)
