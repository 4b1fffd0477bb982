// Package words turns text into the terms by which it is found. Memories and queries take
// the same path, so a change here makes stored memories answer differently.
//
// SQLite's own tokenizers cannot do this job: they see a sentence of Japanese as one
// word, and know nothing of camelCase.
package words

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Kind says how much a term tells.
type Kind uint8

// The kinds.
const (
	Word      Kind = iota
	Joined         // several words as one name or path, or the short form of a hash
	Character      // one ideograph of several, which may or may not be a word
	Stop           // it says nothing about which memory is meant
)

// Term is a word in the form that its variants share.
type Term struct {
	Text string
	Kind Kind
}

const (
	// connectors hold a name together, and separators a path, a version or an address.
	connectors = "_-"
	separators = `./\:@`
	// shortHash is the length to which people cut a hash.
	shortHash = 7
)

// Split returns the terms of a text, with their repeats.
func Split(text string) []Term {
	var s splitter
	runes := []rune(strings.Map(plain, norm.NFKC.String(text)))
	for i := 0; i < len(runes); {
		end := i + 1
		switch r := runes[i]; {
		case isUnspaced(r):
			end = span(runes, i, func(r rune) bool { return isUnspaced(r) || unicode.IsMark(r) })
			s.unspaced(runes[i:end])
		case isSpaced(r):
			end = span(runes, i, func(r rune) bool { return isSpaced(r) || strings.ContainsRune(connectors+separators+"'+#", r) })
			s.compound(string(runes[i:end]))
		case unicode.Is(unicode.So, r):
			s.add(string(r), Word)
		}
		i = end
	}
	return s.terms
}

// plain drops what is invisible, and has one apostrophe.
func plain(r rune) rune {
	switch {
	case r <= unicode.MaxASCII:
		return r
	case r == '’':
		return '\''
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return -1
	}
	return r
}

func span(runes []rune, from int, within func(rune) bool) int {
	for from < len(runes) && within(runes[from]) {
		from++
	}
	return from
}

// isUnspaced reports whether r is of a script in which spaces do not show where words end.
func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (r == 'ー' || unicode.IsLetter(r) &&
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func isSpaced(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !isUnspaced(r)
}

type splitter struct{ terms []Term }

func (s *splitter) add(text string, kind Kind) {
	if text != "" {
		s.terms = append(s.terms, Term{text, kind})
	}
}

// unspaced adds each pair of characters, which finds any word of two or more without a dictionary.
func (s *splitter) unspaced(run []rune) {
	if len(run) == 1 {
		s.add(string(run), Word)
		return
	}
	for i, r := range run {
		if i > 0 {
			s.add(string(run[i-1:i+1]), Word)
		}
		if unicode.In(r, unicode.Han, unicode.Hangul) {
			s.add(string(r), Character)
		}
	}
}

// compound adds a run of text such as src/user_store.go by its words, by its names, by
// each two names that follow each other, and whole. The more of it is asked, the more matches.
func (s *splitter) compound(text string) {
	var names []string
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if joined := s.name(name); joined != "" {
			names = append(names, joined)
		}
	}
	for i := 1; i < len(names); i++ {
		s.add(names[i-1]+"/"+names[i], Joined)
	}
	if len(names) > 2 {
		s.add(strings.Join(names, "/"), Joined)
	}
}

// name adds the words of a name, and returns them as one: the same for get_user and getUser.
func (s *splitter) name(text string) string {
	if strings.HasSuffix(text, "++") || strings.HasSuffix(text, "#") {
		s.add(fold(text), Joined)
	}
	var joined strings.Builder
	count := 0
	for part := range strings.FieldsFuncSeq(uncontracted(text), func(r rune) bool { return !isSpaced(r) }) {
		if isHash(part) {
			s.add(strings.ToLower(part[:shortHash]), Joined)
		}
		for _, piece := range pieces(part) {
			piece = fold(piece)
			s.add(reduce(piece))
			joined.WriteString(piece)
			count++
		}
	}
	if count > 1 {
		whole, _ := reduce(joined.String())
		s.add(whole, Joined)
	}
	return joined.String()
}

// uncontracted drops the endings of "it's" and "we'll".
func uncontracted(text string) string {
	base, ending, _ := strings.Cut(text, "'")
	switch strings.ToLower(strings.TrimRight(ending, "'")) {
	case "t":
		return "not"
	case "", "s", "d", "m", "re", "ve", "ll":
		return base
	}
	return text
}

func isHash(part string) bool {
	return len(part) > shortHash && strings.Trim(part, "0123456789abcdefABCDEF") == "" && (len(part) >= 32 || strings.Trim(part, "0123456789") != "")
}

// pieces cuts camelCase at its humps, and a code such as E1234 before its number.
func pieces(part string) []string {
	if letters := strings.TrimRight(part, "0123456789"); letters != part && letters != "" && !strings.ContainsAny(letters, "0123456789") {
		return append(pieces(letters), part[len(letters):])
	} else if isHash(part) || strings.ToLower(part) == part {
		return []string{part}
	}
	var all []string
	runes, start := []rune(part), 0
	for i := 1; i < len(runes); i++ {
		// The second kind of hump ends an acronym, as in HTTPServer, but not in URLs.
		if unicode.IsUpper(runes[i]) && (unicode.IsLower(runes[i-1]) || i+2 < len(runes) && unicode.IsLower(runes[i+1])) {
			all, start = append(all, string(runes[start:i])), i
		}
	}
	return append(all, string(runes[start:]))
}

// fold makes a word lower case, and takes its accents off.
func fold(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(word)
	}
	var out strings.Builder
	for _, r := range norm.NFD.String(strings.ToLower(word)) {
		// In the scripts of India a mark is a vowel, and has to stay.
		if !unicode.Is(unicode.Mn, r) || r > '\u06ff' {
			out.WriteString(unadorned(r))
		}
	}
	return out.String()
}

// unadorned spells out the letters that Unicode does not decompose.
func unadorned(r rune) string {
	for _, pair := range [...]struct {
		letter rune
		plain  string
	}{{'ß', "ss"}, {'æ', "ae"}, {'œ', "oe"}, {'ø', "o"}, {'ł', "l"}, {'đ', "d"}, {'ð', "d"}, {'þ', "th"}, {'ı', "i"}, {'ς', "σ"}} {
		if pair.letter == r {
			return pair.plain
		}
	}
	return string(r)
}
