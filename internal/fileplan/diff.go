//go:build linux

package fileplan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rig/rig/internal/term"
)

const (
	indent       = "    "
	contextLines = 3
	maxDiffCells = 4 << 20 // beyond this, the changed region is shown as replaced whole
)

// edit is a line of a diff. old and new count the lines that precede it on each side.
type edit struct {
	mark     byte // ' ', '-' or '+'
	line     string
	old, new int
}

// Diff returns indented unified hunks. It stops once no preview could hold them.
func Diff(before, after string) string {
	edits := align(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after)))
	last := len(edits) - 1
	var out strings.Builder
	for i := 0; i < last; i++ {
		if edits[i].mark == ' ' {
			continue
		}
		from, end := max(i-contextLines, 0), i+1
		for ; i < last && i <= end+2*contextLines; i++ {
			if edits[i].mark != ' ' {
				end = i + 1
			}
		}
		i, end = end, min(end+contextLines, last)
		fmt.Fprintf(&out, indent+"@@ -%s +%s @@\n", span(edits[from].old, edits[end].old), span(edits[from].new, edits[end].new))
		for _, e := range edits[from:end] {
			line, whole := strings.CutSuffix(e.line, "\n")
			fmt.Fprintf(&out, indent+"%c%s\n", e.mark, term.Text(line))
			if !whole {
				out.WriteString(indent + "\\ No newline at end of file\n")
			}
			if out.Len() > maxPreview {
				return out.String()
			}
		}
	}
	return out.String()
}

func span(from, to int) string { return fmt.Sprintf("%d,%d", min(from+1, to), to-from) }

// align returns the edits that turn a into b, and then one that only holds the totals.
func align(a, b []string) (edits []edit) {
	head, endA, endB := 0, len(a), len(b)
	for head < min(endA, endB) && a[head] == b[head] {
		head++
	}
	for head < min(endA, endB) && a[endA-1] == b[endB-1] {
		endA, endB = endA-1, endB-1
	}
	common := commonLengths(a[head:endA], b[head:endB])
	for i, j := 0, 0; i < len(a) || j < len(b); {
		switch {
		case i < head, i >= endA && j >= endB, i < endA && j < endB && a[i] == b[j]:
			edits = append(edits, edit{' ', a[i], i, j})
			i, j = i+1, j+1
		case i < endA && (j == endB || common == nil || common[i-head+1][j-head] >= common[i-head][j-head+1]):
			edits = append(edits, edit{'-', a[i], i, j})
			i++
		default:
			edits = append(edits, edit{'+', b[j], i, j})
			j++
		}
	}
	return append(edits, edit{old: len(a), new: len(b)})
}

// commonLengths returns the length of the longest common subsequence of each
// a[i:] and b[j:], or nil if that would be too much work.
func commonLengths(a, b []string) [][]uint16 {
	if len(b) == 0 || len(a) > maxDiffCells/len(b) {
		return nil
	}
	rows := make([][]uint16, len(a)+1)
	rows[len(a)] = make([]uint16, len(b)+1)
	for i := range slices.Backward(a) {
		rows[i] = make([]uint16, len(b)+1)
		for j := range slices.Backward(b) {
			if a[i] == b[j] {
				rows[i][j] = rows[i+1][j+1] + 1
			} else {
				rows[i][j] = max(rows[i+1][j], rows[i][j+1])
			}
		}
	}
	return rows
}
