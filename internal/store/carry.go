package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// One batch of a carry ends at whichever of these comes first.
const (
	carryRows  = 250
	carryBytes = 256 << 10
)

// Table names rows that are carried from one store to another.
type Table struct {
	Name    string
	Columns string // names, separated by commas; all but the rowid, which the other store gives anew in the same order
	Values  string // SQL for the columns' values, if they are not simply copied
	Where   string // empty: every row
	Replace bool   // a row takes the place of one with its key
}

// Carry copies rows from a store that nobody writes to, in order and exactly once.
//
// Each batch advances a counter under the carry's name, so a carry that was
// interrupted goes on where it stopped. Each also holds the rows a second time,
// in another encoding, and commits only if they read back the same.
func Carry(ctx context.Context, from, to *Store, name string, tables []Table, progress func(done, total int64)) error {
	ctx = Patiently(ctx)
	var done, total int64
	cursors := make([]int64, len(tables))
	for i, t := range tables {
		var err error
		if cursors[i], err = to.Counter(ctx, carryCounter(name, t.Name)); err != nil {
			return err
		}
		counts, _, err := First(ctx, from, Current, SQL(`SELECT count(*) FILTER (WHERE rowid <= ?), count(*) `+t.rows(), cursors[i]),
			func(c *[2]int64) []any { return []any{&c[0], &c[1]} })
		if done, total = done+counts[0], total+counts[1]; err != nil {
			return err
		}
	}
	for i, t := range tables {
		for {
			progress(done, total)
			rows, err := t.read(ctx, from, cursors[i])
			if err != nil {
				return err
			} else if len(rows) == 0 {
				break
			}
			last := rows[len(rows)-1].rowid
			if err := to.Commit(ctx, append(Advance(carryCounter(name, t.Name), cursors[i], last), t.write(rows)...)...); err != nil {
				return fmt.Errorf("cannot copy the %s after row %d: %w", t.Name, cursors[i], err)
			}
			cursors[i], done = last, done+int64(len(rows))
		}
	}
	return nil
}

// Carrying reports whether the carry of this name has copied anything to s.
func (s *Store) Carrying(ctx context.Context, name string) (bool, error) {
	cursors, err := s.Counters(ctx, carryCounter(name, ""))
	return len(cursors) > 0, err
}

// Received reports whether any carry has.
func (s *Store) Received(ctx context.Context) (bool, error) {
	cursors, err := s.Counters(ctx, carryPrefix)
	return len(cursors) > 0, err
}

const carryPrefix = "carry/"

func carryCounter(name, table string) string { return carryPrefix + name + "/" + table }

func (t Table) rows() string { return `FROM ` + t.Name + ` WHERE (` + cmp.Or(t.Where, "true") + `)` }

// image is SQL for a row as text that shows each value's type and bytes.
func (t Table) image() string {
	return `hex(quote(` + strings.Join(strings.Split(t.Columns, ","), `) || ',' || quote(`) + `) || ';')`
}

type carried struct {
	rowid       int64
	json, image string
}

func (t Table) read(ctx context.Context, from *Store, after int64) ([]carried, error) {
	return Select(ctx, from, Current, SQL(`WITH next (place, `+t.Columns+`) AS (
			SELECT rowid, `+cmp.Or(t.Values, t.Columns)+` `+t.rows()+` AND rowid > ? ORDER BY rowid LIMIT ?),
		sized AS (SELECT *, sum(octet_length(json_array(`+t.Columns+`))) OVER (ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier FROM next)
		SELECT place, json_array(`+t.Columns+`), `+t.image()+` FROM sized WHERE coalesce(earlier, 0) < ? ORDER BY place`, after, carryRows, carryBytes),
		func(r *carried) []any { return []any{&r.rowid, &r.json, &r.image} })
}

func (t Table) write(rows []carried) []Statement {
	var values, texts, images []string
	for i := range strings.Split(t.Columns, ",") {
		values = append(values, fmt.Sprintf("value ->> %d", i))
	}
	for _, r := range rows {
		texts, images = append(texts, r.json), append(images, r.image)
	}
	slices.Reverse(images)
	insert := `INSERT`
	if t.Replace {
		insert = `INSERT OR REPLACE`
	}
	return []Statement{
		SQL(insert+` INTO `+t.Name+` (`+t.Columns+`) SELECT `+strings.Join(values, ", ")+` FROM json_each(?) ORDER BY key`, "["+strings.Join(texts, ",")+"]"),
		Guard("copy reads back the same", `(SELECT group_concat(image, '') FROM (SELECT `+t.image()+` AS image FROM `+t.Name+` ORDER BY rowid DESC LIMIT ?)) = ?`,
			len(rows), strings.Join(images, "")),
	}
}
