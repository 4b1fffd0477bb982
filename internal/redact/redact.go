// Package redact takes secrets out of text before it is stored.
//
// It knows a secret by its value, its shape or the name it is assigned to, never by entropy
// alone: hashes and ids look just as random, and agents need to recall them. Every finder
// is linear in the text, and runs a pattern only near a literal that it has already found.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Mark stands where a secret was.
const Mark = "[secret]"

// maxPasses keeps the cost linear for text that is built to uncover one more match with each
// replacement. Such text is returned as the last pass left it; other text settles in two or three.
const maxPasses = 8

// span is the bytes of one secret.
type span struct{ start, end int }

// Text replaces the declared values and the secrets it recognises with [Mark], and counts the
// marks it wrote. Secrets that overlap become one mark. Text that it has cleaned stays as it is.
func Text(text string, declared []string) (clean string, replaced int) {
	// A mark ends a word, so it can uncover a key that was joined to what it replaced.
	for range maxPasses {
		found := slices.Concat(values(text, declared), keys(text), privateKeys(text), urlPasswords(text), assignments(text))
		if len(found) == 0 {
			break
		}
		var n int
		text, n = replace(text, found)
		replaced += n
	}
	return text, replaced
}

func replace(text string, found []span) (clean string, replaced int) {
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, s := range found {
		if s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(Mark)
			replaced++
		}
		done = max(done, s.end)
	}
	out.WriteString(text[done:])
	return out.String(), replaced
}

// values finds the declared values, without the space around them, which a file often adds.
func values(text string, declared []string) (found []span) {
	for _, value := range declared {
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		for at := index(text, value, 0); at >= 0; at = index(text, value, at+1) {
			s := span{at, at + len(value)}
			if inMark(text, s.start) || inMark(text, s.end-1) {
				continue
			}
			if !utf8.ValidString(value) {
				s = wholeRunes(text, s)
			}
			found = append(found, s)
		}
	}
	return found
}

func inMark(text string, at int) bool {
	return strings.Contains(text[max(0, at-len(Mark)+1):min(len(text), at+len(Mark))], Mark)
}

func wholeRunes(text string, s span) span {
	for range utf8.UTFMax - 1 {
		if s.start > 0 && !utf8.RuneStart(text[s.start]) {
			s.start--
		}
		if s.end < len(text) && !utf8.RuneStart(text[s.end]) {
			s.end++
		}
	}
	return s
}

// index is [strings.Index] from an offset.
func index(text, literal string, from int) int {
	if i := strings.Index(text[from:], literal); i >= 0 {
		return from + i
	}
	return -1
}

// skip returns the end of the run of bytes that starts at an offset.
func skip(text string, at int, in func(byte) bool) int {
	for at < len(text) && in(text[at]) {
		at++
	}
	return at
}

// skipBack returns the start of the run of bytes that ends at an offset.
func skipBack(text string, at int, in func(byte) bool) int {
	for at > 0 && in(text[at-1]) {
		at--
	}
	return at
}

func nameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

func oneOf(set string, c byte) bool { return strings.IndexByte(set, c) >= 0 }

// lazy compiles a pattern at its first use, so that a process that meets no secret pays for none.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// LooksSecret reports whether a variable is taken for a secret although it is not declared as one.
func LooksSecret(name, value string) bool {
	const shortest = 8
	return len(value) >= shortest && slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIALS"},
		func(ending string) bool { return strings.HasSuffix(strings.ToUpper(name), ending) })
}
