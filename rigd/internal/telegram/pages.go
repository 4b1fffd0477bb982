package telegram

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/term"
)

const (
	maxPages = 4
	// pageRoom leaves the rest of a message to its heading and its closing words, which hold only names and ids.
	pageRoom = botapi.MaxText - 600
	// leastRoom is the room below which a span starts on the next page.
	leastRoom = 100
)

func say(format string, args ...any) []botapi.Span {
	return []botapi.Span{{Text: fmt.Sprintf(format, args...)}}
}

// pages lays spans out as messages, each span on lines of its own and each message under the heading. whole is false if some text had no room.
func pages(heading string, spans ...botapi.Span) (drafts []botapi.Draft, whole bool) {
	room := 0
	for _, s := range spans {
		for text := term.Text(strings.ReplaceAll(s.Text, "\r\n", "\n")); text != ""; {
			if room < leastRoom {
				if len(drafts) == maxPages {
					return drafts, false
				}
				drafts, room = append(drafts, botapi.Draft{Spans: line(nil, botapi.Bold, heading)}), pageRoom
			}
			part, last := botapi.Split(text, room)[0], &drafts[len(drafts)-1]
			last.Spans = line(last.Spans, s.Style, part)
			if text, room = text[len(part):], room-botapi.Length(part)-1; text != "" {
				room = 0
			}
		}
	}
	return drafts, true
}

// closing ends the last message with Rig's own words.
func closing(drafts []botapi.Draft, words string, buttons ...botapi.Button) []botapi.Draft {
	last := len(drafts) - 1
	return append(slices.Clone(drafts[:last]), botapi.Draft{Spans: line(slices.Clone(drafts[last].Spans), botapi.Plain, words), Buttons: buttons})
}

// line adds a span on a line of its own.
func line(spans []botapi.Span, style botapi.Style, text string) []botapi.Span {
	if text == "" {
		return spans
	} else if len(spans) > 0 {
		spans = append(spans, botapi.Span{Text: "\n"})
	}
	return append(spans, botapi.Span{Style: style, Text: text})
}
