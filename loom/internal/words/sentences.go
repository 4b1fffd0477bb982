package words

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Canonical returns the same for texts that differ only in case and spacing.
func Canonical(text string) string {
	return cases.Fold().String(norm.NFC.String(strings.Join(strings.Fields(text), " ")))
}

// Sentences cuts a text at the ends of its lines and sentences.
func Sentences(text string) (all []string) {
	start := 0
	for i, r := range text {
		end := i + utf8.RuneLen(r)
		if end >= len(text) || strings.ContainsRune("\n。！？", r) || strings.ContainsRune(".!?", r) && text[end] == ' ' {
			if sentence := strings.TrimSpace(text[start:min(end, len(text))]); sentence != "" {
				all = append(all, sentence)
			}
			start = min(end, len(text))
		}
	}
	return all
}

// Head returns as much of a text as fits in limit bytes, with an ellipsis if that is not all.
func Head(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(0, limit-len(ellipsis))], "") + ellipsis
}
