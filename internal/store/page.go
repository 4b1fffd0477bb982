package store

import (
	"context"
	"strconv"

	"github.com/rig/rig/internal/fault"
)

// Limits on the rows of one page.
const (
	DefaultPage = 100
	MaxPage     = 1000
)

// maxPageBytes ends a page early, so that large rows cannot make a large reply.
const maxPageBytes = 8 << 20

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

// Listing describes a list whose rows are ordered by a column named seq.
type Listing[T any] struct {
	Table   string
	Where   Statement
	Bytes   string // SQL for the size of a row's text, if rows can be large
	Columns string
	Scan    func(*T) []any
}

// Page returns one page, and the cursor of the next unless it is the last.
func (l Listing[T]) Page(ctx context.Context, s *Store, p Page) (items []T, next string, err error) {
	where, beyond, order := l.Where, ">", "seq"
	if p.Newest {
		beyond, order = "<", "seq DESC"
	}
	if p.Cursor != "" {
		seq, err := strconv.ParseInt(p.Cursor, 10, 53)
		if err != nil {
			return nil, "", BadCursor(p.Cursor)
		}
		where = where.Append(`AND seq `+beyond+` ?`, seq)
	}
	size := "0"
	if l.Bytes != "" {
		size = l.Bytes
	}
	// Sizes first, so that only the rows which fit are read.
	type entry struct{ seq, bytes int64 }
	entries, err := Select(ctx, s, Current,
		SQL(`SELECT seq, `+size+` FROM `+l.Table+` WHERE`).Join(where).Append(`ORDER BY `+order+` LIMIT ?`, p.Rows()+1),
		func(e *entry) []any { return []any{&e.seq, &e.bytes} })
	if err != nil {
		return nil, "", err
	}
	seqs := []int64{}
	var bytes int64
	for i, e := range entries {
		if bytes += e.bytes; i == p.Rows() || i > 0 && bytes > maxPageBytes {
			next = strconv.FormatInt(seqs[i-1], 10)
			break
		}
		seqs = append(seqs, e.seq)
	}
	items, err = Select(ctx, s, Current,
		SQL(`SELECT `+l.Columns+` FROM `+l.Table+` WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY `+order, JSON(seqs)), l.Scan)
	return items, next, err
}
