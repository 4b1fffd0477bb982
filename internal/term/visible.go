package term

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Visible escapes the characters that take no room on a screen, or pass for a space. JSON is still the same JSON afterwards.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if !unseen(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func unseen(r rune) bool {
	const blankBraille = '\u2800'
	return r == blankBraille || r != ' ' && unicode.In(r, unicode.Cf, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
