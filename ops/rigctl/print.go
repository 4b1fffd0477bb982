package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/mattn/go-isatty"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

const (
	// unknown stands for a value that is not known, which is never shown as zero.
	unknown = "-"
	// previewWidth is how much of a memory or a message a list shows.
	previewWidth = 100
)

// show prints a result: as JSON if that was asked for, and otherwise by calling forPeople.
func (a *app) show(result any, forPeople func()) error {
	if !a.json {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// say prints a line in which nothing can act on the terminal. A failure to write shows at the flush.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a.out, term.Text(fmt.Sprintf(format, args...)))
}

// verbatim prints a text byte for byte, unless that is to a terminal.
func (a *app) verbatim(text string) {
	if isTerminal(os.Stdout) {
		text = term.Text(strings.TrimSuffix(text, "\n")) + "\n"
	}
	_, _ = a.out.WriteString(text)
}

func isTerminal(f *os.File) bool { return isatty.IsTerminal(f.Fd()) }

// table prints a row for each item under the headings, or says that there is none.
func table[T any](a *app, items []T, none, headings string, cells func(T) []string) {
	if len(items) == 0 {
		a.say("%s", none)
		return
	}
	rows := [][]string{strings.Split(headings, ",")}
	for _, item := range items {
		rows = append(rows, cells(item))
	}
	for _, line := range aligned(rows) {
		a.say("%s", line)
	}
}

// aligned returns rows as lines, with their cells in columns.
func aligned(rows [][]string) (lines []string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(term.Line(cell)))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if cell = term.Line(cell); i < len(row)-1 {
				cell += strings.Repeat(" ", widths[i]-width(cell)+2)
			}
			line.WriteString(cell)
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}

// width is how many columns a line takes. The library's count would be a quarter of the time of "rigctl status".
func width(line string) int {
	if strings.ContainsFunc(line, func(r rune) bool { return r > unicode.MaxASCII }) {
		return text.StringWidth(line)
	}
	return len(line)
}

// more tells how to get the rest of a list.
func (a *app) more(cursor string) {
	if cursor != "" {
		a.say("(there is more: add --cursor %s)", cursor)
	}
}

// missing says which hosts a list lacks.
func (a *app) missing(c client.Coverage) {
	for _, silence := range c.Silent {
		a.say("(unknown: %s)", silence)
	}
}

// stale says that a list was read without quorum.
func (a *app) stale(f client.Freshness) {
	if f.Stale {
		a.say("(stale: there is no quorum, so recent changes may be missing)")
	}
}

func preview(body string) string { return text.Snip(oneLine(body), previewWidth, "…") }

// oneLine is for a reason, which is not cut, since its remedy comes last.
func oneLine(body string) string { return term.Line(strings.Join(strings.Fields(body), " ")) }

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }

func ago(t time.Time) string { return unit.Duration(time.Since(t)) + " ago" }

// ifKnown formats a value that may be missing.
func ifKnown[T any](value *T, format func(T) string) string {
	if value == nil {
		return unknown
	}
	return format(*value)
}

func counted[N int | int64](n N, one, several string) string {
	return fmt.Sprintf("%d %s", n, choose(n == 1, one, several))
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// done reports a call that has no result.
func (a *app) done(err error, message string) error {
	if err != nil {
		return err
	}
	return a.show(client.Done{OK: true}, func() {
		if message != "" {
			a.say("%s", message)
		}
	})
}

// created reports the id of what a call made.
func (a *app) created(id string, err error) error {
	if err != nil {
		return err
	}
	return a.show(client.Created{ID: id}, func() { a.say("%s", id) })
}

// quoted indents another's text, so that no line of it can pass for one of rigctl's own.
func quoted(body string) string {
	return "    " + strings.ReplaceAll(strings.TrimSuffix(body, "\n"), "\n", "\n    ")
}
