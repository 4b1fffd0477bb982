package vault

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

// uncomment drops the comments outside code; one that never ends is text. It returns what
// is left, the same with zeros for its code, and the number that each line had in the file.
func uncomment(source string, line int) (text, prose string, lines []int) {
	masked := maskCodeBlocks(source)
	lastHTML, lastPercent := strings.LastIndex(source, "-->"), strings.LastIndex(source, "%%")
	var kept, mask strings.Builder
	lines = []int{line}
	var n int // bytes that a step takes
	for i := 0; i < len(source); i += n {
		rest, closer := masked[i:], ""
		switch n = 1; {
		case strings.HasPrefix(rest, "<!--") && lastHTML >= i+2:
			closer = "-->"
		case strings.HasPrefix(rest, "%%") && lastPercent >= i+2 && opensComment(source, i):
			closer = "%%"
		case rest[0] == '\\' && len(rest) > 1 && rest[1] != '\n':
			n = 2
		case rest[0] == '`':
			n = codeSpan(rest)
			rest = strings.Repeat("\x00", n)
		case source[i] == '\n':
			line++
			lines = append(lines, line)
		}
		if closer == "" {
			kept.WriteString(source[i : i+n])
			mask.WriteString(rest[:n])
			continue
		}
		n = 2 + strings.Index(source[i+2:], closer) + len(closer)
		line += strings.Count(source[i:i+n], "\n")
		if strings.HasSuffix(kept.String(), " ") && strings.HasPrefix(source[i+n:], " ") {
			n++
		}
	}
	return kept.String(), mask.String(), lines
}

// nextBlock matches a blank line, or the start of a list item or a heading.
var nextBlock = pattern(`\n[ \t]*(\n|[-*+] |\d+[.)] |#+ )`)

// opensComment tells a comment from a "%%" in prose, as about printf: one that starts within a line ends within its block.
func opensComment(source string, at int) bool {
	if before := strings.TrimRight(source[:at], " \t"); before == "" || strings.HasSuffix(before, "\n") {
		return true
	}
	inside, _, _ := strings.Cut(source[at+2:], "%%")
	return !nextBlock().MatchString(inside)
}

// codeSpan measures the code that begins text, or only its backticks if the line does not close them.
func codeSpan(text string) int {
	ticks := func(text string) int { return len(text) - len(strings.TrimLeft(text, "`")) }
	opened := ticks(text)
	text = text[:min(len(text), maxNote)] // or a long line of unmatched backticks would take quadratic time
	for i := opened; i < len(text) && text[i] != '\n'; {
		n := ticks(text[i:])
		if n == opened {
			return i + n
		}
		i += max(n, 1)
	}
	return opened
}

func maskCodeBlocks(source string) string {
	masked := []byte(source)
	var visit func(ast.Node)
	visit = func(node ast.Node) {
		for i := 0; node.IsRaw() && i < node.Lines().Len(); i++ {
			line := node.Lines().At(i)
			clear(masked[line.Start:line.Stop])
		}
		for child := node.FirstChild(); child != nil; child = child.NextSibling() {
			visit(child)
		}
	}
	visit(structure(source))
	return string(masked)
}
