package term

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Visible escapes the characters of some JSON that take no room on a screen. It is still the same JSON.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if !unicode.Is(unicode.Cf, r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
