package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rig/rig/internal/fault"
)

// Limits on the rows of one page.
const (
	DefaultPage = 100
	MaxPage     = 1000
)

// MaxPageBytes ends a page early, so that large rows cannot make a large reply.
const MaxPageBytes = 8 << 20

// Page asks for part of a list.
type Page struct {
	Cursor string // from the page before; empty at the start
	Limit  int    // zero means DefaultPage
	Newest bool   // list the newest first
}

// Rows returns how many rows the page may hold.
func (p Page) Rows() int {
	if p.Limit <= 0 {
		return DefaultPage
	}
	return min(p.Limit, MaxPage)
}

// BadCursor is the error for a cursor that no list handed out.
func BadCursor(cursor string) error {
	return fault.Invalid.Errorf("cursor %.40q is not valid here; pass next_cursor from the page before", cursor)
}

// Listing describes a list over a table whose rows are identified by seq.
type Listing[T any] struct {
	Table   string
	Where   Statement
	By      string // an integer column that orders the list; seq if empty, and seq breaks ties
	Bytes   string // SQL for the size of a row's text, if rows can be large
	Columns string
	Scan    func(*T) []any
}

// entry is a row's place in a list. Entries are read first, so that only the
// rows which fit the page are loaded.
type entry struct{ seq, by, bytes int64 }

// Page returns one page, and the cursor of the next unless it is the last.
func (l Listing[T]) Page(ctx context.Context, s *Store, p Page) (items []T, next string, err error) {
	by := cmp.Or(l.By, "seq")
	where, beyond, order := l.Where, ">", by+", seq"
	if p.Newest {
		beyond, order = "<", by+" DESC, seq DESC"
	}
	if p.Cursor != "" {
		var last entry
		if _, err := fmt.Sscanf(p.Cursor, "%15d.%15d", &last.by, &last.seq); err != nil || last.cursor() != p.Cursor {
			return nil, "", BadCursor(p.Cursor)
		}
		where = where.Append(`AND (`+by+`, seq) `+beyond+` (?, ?)`, last.by, last.seq)
	}
	items, taken, more, err := l.load(ctx, s, p,
		SQL(`SELECT seq, `+by+`, `+cmp.Or(l.Bytes, "0")+` FROM `+l.Table+` WHERE`).Join(where).Append(`ORDER BY `+order+` LIMIT ?`, p.Rows()+1))
	if more {
		next = taken[len(taken)-1].cursor()
	}
	return items, next, err
}

func (e entry) cursor() string { return fmt.Sprintf("%d.%d", e.by, e.seq) }

// Pick returns the rows with these seqs, in that order, as far as they fit one page and
// match Where. rest are the seqs that did not fit.
func (l Listing[T]) Pick(ctx context.Context, s *Store, seqs []int64) (items []T, rest []int64, err error) {
	asked := seqs[:min(len(seqs), MaxPage)]
	items, taken, more, err := l.load(ctx, s, Page{Limit: MaxPage}, SQL(`SELECT seq, place, `+cmp.Or(l.Bytes, "0")).
		Join(l.picked(asked)).Append(`WHERE`).Join(l.Where).Append(`ORDER BY place`))
	if more {
		return items, seqs[taken[len(taken)-1].by+1:], err
	}
	return items, seqs[len(asked):], err
}

func (l Listing[T]) picked(seqs []int64) Statement {
	return SQL(`FROM (SELECT key AS place, value AS wanted FROM json_each(?)) CROSS JOIN `+l.Table+` ON seq = wanted`, JSON(append([]int64{}, seqs...)))
}

func (l Listing[T]) load(ctx context.Context, s *Store, p Page, query Statement) (items []T, taken []entry, more bool, err error) {
	entries, err := Select(ctx, s, Current, query, func(e *entry) []any { return []any{&e.seq, &e.by, &e.bytes} })
	if err != nil || len(entries) == 0 {
		return nil, nil, false, err
	}
	var seqs []int64
	var bytes int64
	for i, e := range entries {
		if bytes += e.bytes; i == p.Rows() || i > 0 && bytes > MaxPageBytes {
			break
		}
		seqs = append(seqs, e.seq)
	}
	items, err = Select(ctx, s, Current, SQL(`SELECT `+l.Columns).Join(l.picked(seqs)).Append(`ORDER BY place`), l.Scan)
	return items, entries[:len(seqs)], len(seqs) < len(entries), err
}
