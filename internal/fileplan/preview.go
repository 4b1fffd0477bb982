//go:build linux

package fileplan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxPreview   = 256 << 10
	maxDiffInput = 1 << 20
	shortened    = indent + "(diff shortened)\n"
	unshown      = "Not shown in full: the new content of %d of these files.\n"
)

// describe writes the preview. Only its own lines start at the margin: names are
// quoted, and content is indented, marked and escaped.
func describe(p Plan, effects []effect) (string, error) {
	title := fmt.Sprintf("F%s under %q\n", p.String()[1:], p.Root)
	lines, diffs := make([]string, len(effects)), make([]string, len(effects))
	room := maxPreview - len(title) - len(unshown) - 10
	for i, e := range effects {
		lines[i], diffs[i] = e.describe(p.Contents[e.After])
		lines[i] = fmt.Sprintf("%d. %s\n", i+1, lines[i])
		room -= len(lines[i])
		if diffs[i] != "" {
			room -= len(shortened)
		}
	}
	if room < 0 {
		return "", fmt.Errorf("its steps alone are over the preview's %d KiB; split it", maxPreview>>10)
	}
	share(diffs, room)
	var out strings.Builder
	out.WriteString(title)
	hidden := 0
	for i, e := range effects {
		if out.WriteString(lines[i] + diffs[i]); e.Op == Write && e.Before != e.After && len(p.Contents[e.After]) > 0 && (diffs[i] == "" || strings.HasSuffix(diffs[i], "\n"+shortened) || diffs[i] == shortened) {
			hidden++
		}
	}
	if hidden > 0 {
		fmt.Fprintf(&out, unshown, hidden)
	}
	return out.String(), nil
}

func (e effect) describe(content []byte) (line, changes string) {
	size := e.old.stat.Size
	switch {
	case e.Op == Move:
		line = fmt.Sprintf("move %q to %q (%d bytes)", e.Path, e.To, size)
	case e.Op == Delete:
		line = fmt.Sprintf("delete %q (%d bytes)", e.Path, size)
	case e.Before == Absent:
		line = fmt.Sprintf("write %q (new, %d bytes)", e.Path, len(content))
	default:
		line = fmt.Sprintf("write %q (%d bytes, was %d)", e.Path, len(content), size)
	}
	for _, dir := range e.dirs {
		line += fmt.Sprintf("; create directory %q", dir)
	}
	switch {
	case e.Op != Write:
	case e.Before == e.After:
		line += "; same content"
	case len(content) > maxDiffInput || size > maxDiffInput || int64(len(e.old.text)) != size:
		line += "; too large for a diff"
	case !isText(content):
		line += "; binary, so no diff"
	case !isText(e.old.text):
		line += "; the old content is binary and is not shown"
		changes = Diff("", string(content))
	default:
		changes = Diff(string(e.old.text), string(content))
	}
	return line, changes
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

// share fits the diffs into room. The short ones go first, so that a long one can
// use what they leave and cannot push them out of sight.
func share(diffs []string, room int) {
	order := make([]int, len(diffs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(diffs[a]), len(diffs[b])) })
	for n, i := range order {
		if part := room / (len(order) - n); len(diffs[i]) > part {
			kept := strings.LastIndexByte(diffs[i][:part], '\n') + 1
			diffs[i], room = diffs[i][:kept]+shortened, room-kept
		} else {
			room -= len(diffs[i])
		}
	}
}
