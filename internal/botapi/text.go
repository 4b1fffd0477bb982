package botapi

import (
	"strings"
	"unicode/utf16"
)

// Limits of the Bot API. It says "characters", and counts offsets in UTF-16 code units, so lengths are kept within the stricter reading.
const (
	MaxText   = 4096
	MaxAnswer = 200 // to a press
	MaxData   = 64  // bytes of a button
)

// Style sets a span off from the rest. It travels beside the text, so no text can end it or begin another.
type Style string

// The styles.
const (
	Plain    Style = ""
	Bold     Style = "bold"
	Quoted   Style = "blockquote"
	Verbatim Style = "pre"
)

// Span is a run of text in one style.
type Span struct {
	Style Style
	Text  string
}

// Length counts as the limits do.
func Length(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// Split cuts a text into parts of at most limit, after a line or a word if there is one in the second half. Joined, they are the text.
func Split(text string, limit int) (parts []string) {
	for text != "" {
		end, n := len(text), 0
		for i, r := range text {
			if n += utf16.RuneLen(r); n > limit && i > 0 {
				end = cut(text[:i])
				break
			}
		}
		parts, text = append(parts, text[:end]), text[end:]
	}
	return parts
}

func cut(text string) int {
	for _, gap := range []byte("\n ") {
		if i := strings.LastIndexByte(text, gap); i >= len(text)/2 {
			return i + 1
		}
	}
	return len(text)
}

type entity struct {
	Type   Style `json:"type"`
	Offset int   `json:"offset"`
	Length int   `json:"length"`
}

func flatten(spans []Span) (text string, entities []entity) {
	for _, s := range spans {
		if s.Style != Plain && s.Text != "" {
			entities = append(entities, entity{s.Style, Length(text), Length(s.Text)})
		}
		text += s.Text
	}
	return text, entities
}
