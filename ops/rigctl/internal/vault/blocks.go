package vault

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

type kind int

const (
	paragraph kind = iota
	item           // of a list that is not inside another block
	exhibit        // code, a table or a quote
	heading
	rule
)

var (
	itemMarker = pattern(`^[ \t]*(?:[-+*]|\d+[.)])`)
	tableHead  = pattern(`^.*\|.*\n[ |:]*-[-| :]*(?:\n|$)`)
)

// block is a stretch of a file, in the words and marks that its author used.
type block struct {
	kind  kind
	level int // of a heading
	text  string
	tags  []string
	line  int
}

// structure leaves out inline markup, HTML and link definitions, so that all of those stay text.
func structure(source string) ast.Node {
	parsers := slices.DeleteFunc(parser.DefaultBlockParsers(), func(p util.PrioritizedValue) bool { return p.Value == parser.NewHTMLBlockParser() })
	return parser.NewParser(parser.WithBlockParsers(parsers...)).Parse(text.NewReader([]byte(source)))
}

// blocks divides Markdown that begins at a line. Each block runs up to the next, so nothing falls between.
func blocks(source string, line int) (found []block) {
	source, prose, lines := uncomment(source, line)
	var nodes []ast.Node
	for node := structure(source).FirstChild(); node != nil; node = node.NextSibling() {
		if node.Kind() != ast.KindList {
			nodes = append(nodes, node)
			continue
		}
		for child := node.FirstChild(); child != nil; child = child.NextSibling() {
			nodes = append(nodes, child)
		}
	}
	start := func(i int) int {
		if i == len(nodes) {
			return len(source)
		}
		return strings.LastIndexByte(source[:nodes[i].Pos()], '\n') + 1
	}
	row, counted := 0, 0
	for i, node := range nodes {
		from, to := start(i), start(i+1)
		row, counted = row+strings.Count(source[counted:from], "\n"), from
		b := block{kind: exhibit, text: source[from:to], tags: findTags(prose[from:to]), line: lines[row]}
		switch node := node.(type) {
		case *ast.Heading:
			b.kind, b.level, b.tags, b.text = heading, node.Level, nil, ""
			if n := node.Lines().Len(); n > 0 {
				b.text = label(source[node.Lines().At(0).Start:node.Lines().At(n-1).Stop], maxFile)
			}
		case *ast.ThematicBreak:
			b.kind = rule
		case *ast.ListItem:
			b.kind, b.text = item, strings.TrimSpace(dedent(b.text[len(itemMarker().FindString(b.text)):], node.Offset))
		case *ast.Paragraph:
			if !tableHead().MatchString(b.text) {
				b.kind, b.text = paragraph, strings.TrimSpace(dedent(b.text, 0))
			}
		}
		b.text = strings.TrimRight(b.text, " \t\n")
		found = append(found, b)
	}
	return found
}

// dedent takes a tab or up to width spaces from each line, and the blanks that a comment left at its end.
func dedent(text string, width int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		margin := min(width, len(line)-len(strings.TrimLeft(line, " ")))
		if width > 0 && strings.HasPrefix(line, "\t") {
			margin = 1
		}
		lines[i] = strings.TrimRight(line[margin:], " \t")
	}
	return strings.Join(lines, "\n")
}
