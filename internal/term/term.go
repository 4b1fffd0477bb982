// Package term makes other people's text safe to print. An agent chooses what it
// writes, and a terminal obeys the control characters in it.
package term

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text writes control characters as escapes such as \x1b, and keeps newlines and tabs.
func Text(text string) string { return escape(text, "\n\t") }

// Line is [Text] for text that must stay on one line, such as a table's cell.
func Line(text string) string { return escape(text, "") }

// Quote sets a text off in a prompt: each of its lines begins with "> ", and nothing in it can begin another.
func Quote(text string) string {
	return "> " + strings.ReplaceAll(Text(strings.ReplaceAll(strings.TrimSpace(text), "\r\n", "\n")), "\n", "\n> ") + "\n"
}

func escape(text, kept string) string {
	unsafe := func(r rune) bool {
		return (unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || reorders(r)) && !strings.ContainsRune(kept, r)
	}
	if !strings.ContainsFunc(text, unsafe) && utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unsafe(r) {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// reorders reports whether r changes the direction of the text that follows, and so could disguise it.
func reorders(r rune) bool { return r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069' }
