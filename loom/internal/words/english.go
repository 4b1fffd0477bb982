package words

import (
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

const stopWords = `a about after again all also am an and any are as at be because been before being both but by can could
	did do does doing during each for from had has have having he her here hers herself him himself his how i if in into is it
	its itself just me might more most my myself no nor not of on or other our ours out over own s shall she should so some such
	t than that the their theirs them themselves then there these they this those through to too until up us very was we were
	what when where which while who whom whose why will with would you your yours yourself`

// irregular has, for each word, the forms that a stemmer cannot trace to it.
const irregular = `become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
	child:children choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten fall:fell,fallen
	feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten freeze:froze,frozen
	get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held index:indices
	keep:kept know:knew,known lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met mouse:mice
	pay:paid ride:rode,ridden run:ran say:said see:saw,seen seek:sought sell:sold send:sent shoot:shot sing:sang,sung sit:sat
	sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen swim:swam take:took,taken teach:taught tell:told
	think:thought throw:threw,thrown tooth:teeth understand:understood wake:woke,woken wear:wore,worn win:won woman:women
	write:wrote,written`

// maxStemmed is longer than any English word.
const maxStemmed = 40

// exceptions has the words that the stemmer is not asked about.
var exceptions = sync.OnceValue(func() map[string]Term {
	all := map[string]Term{}
	for word := range strings.FieldsSeq(stopWords) {
		all[word] = Term{word, Stop}
	}
	for entry := range strings.FieldsSeq(irregular) {
		word, forms, _ := strings.Cut(entry, ":")
		for form := range strings.SplitSeq(forms, ",") {
			all[form] = Term{stem(word), Word}
		}
	}
	return all
})

// reduce returns the term for a folded word.
func reduce(word string) (string, Kind) {
	if t, ok := exceptions()[word]; ok {
		return t.Text, t.Kind
	}
	if len(word) > maxStemmed || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word, Word
	}
	return stem(word), Word
}

func stem(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}
