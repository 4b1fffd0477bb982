package store

import (
	"slices"
	"strings"
)

// rqlite compiles every statement anew on every node, with all its triggers, and that is most of what a
// small write costs. So batches of one shape are sent as one batch whose inserts have a row for each.

// leastMerged is how many batches make that worthwhile.
const leastMerged = 4

// Interleavable marks a batch whose outcome stays the same if each of its statements is run for several such batches before
// the next is. Its guards must not ask what a statement changed, and may only get stricter for the rows of the others.
func Interleavable() Statement { return Statement{interleavable: true} }

// merged returns statements that do what those of the group would, or nil if they would be no fewer.
func merged(group []*batch) (statements []Statement) {
	var alike [][]*batch
	for _, b := range group {
		i := slices.IndexFunc(alike, func(others []*batch) bool {
			return b.interleavable && others[0].interleavable && sameShape(b, others[0])
		})
		if i < 0 {
			i, alike = len(alike), append(alike, nil)
		}
		alike[i] = append(alike[i], b)
	}
	if !slices.ContainsFunc(alike, func(some []*batch) bool { return len(some) >= leastMerged }) {
		return nil
	}
	for _, some := range alike {
		for i := range some[0].statements {
			statements = append(statements, joined(some, i)...)
		}
	}
	return statements
}

func sameShape(a, b *batch) bool {
	return slices.EqualFunc(a.statements, b.statements, func(a, b Statement) bool { return a.text == b.text })
}

// joined returns the ith statements of some batches, as one if they insert a row of values.
func joined(some []*batch, i int) (statements []Statement) {
	for _, b := range some {
		statements = append(statements, b.statements[i])
	}
	head, row, _ := strings.Cut(statements[0].text, " VALUES ")
	if !strings.HasPrefix(head, "INSERT INTO ") || strings.Contains(head, "?") || !isOneRow(row) {
		return statements
	}
	all := Statement{text: statements[0].text + strings.Repeat(", "+row, len(statements)-1)}
	for _, s := range statements {
		all.args = append(all.args, s.args...)
	}
	return []Statement{all}
}

// isOneRow reports whether SQL is one pair of parentheses, and has no quoted text that could hide another.
func isOneRow(sql string) bool {
	depth := 0
	for i, c := range []byte(sql) {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		if c == '\'' || depth == 0 {
			return c == ')' && i == len(sql)-1
		}
	}
	return false
}
