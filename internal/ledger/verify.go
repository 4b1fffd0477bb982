package ledger

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rig/rig/internal/store"
)

const (
	maxProblems = 100
	// clockAllowance is how far the clock of the host that pruned may have been ahead.
	clockAllowance = time.Hour
)

// Verdict is the outcome of a verification.
type Verdict struct {
	Entries          int64
	Checkpoint, Head Mark
	Problems         []string // none if the chain is whole
}

// check says what is wrong with the entry that should follow m.
func (m Mark) check(e Entry) string {
	switch {
	case e.Seq != m.Seq+1:
		return missing(m.Seq+1, e.Seq-1)
	case e.Hash != e.link(m.Hash):
		return fmt.Sprintf("entry %d was edited, or the hash of the one before it", e.Seq)
	}
	return ""
}

func missing(from, to int64) string {
	if from == to {
		return fmt.Sprintf("entry %d is missing", from)
	}
	return fmt.Sprintf("entries %d to %d are missing", from, to)
}

// Verify follows the chain from its checkpoint. Whoever can write the store can also make every
// later hash anew, and only a head that was noted elsewhere shows that: witness is one, or zero.
func Verify(ctx context.Context, s *store.Store, witness Mark, now time.Time) (v Verdict, err error) {
	ctx = store.Patiently(ctx)
	// The last number that was given out is read first, so that all up to it are sealed below.
	given, err := store.Value[int64](ctx, s, store.Current, store.SQL(`SELECT seq FROM sqlite_sequence WHERE name = 'ledger'`))
	if err = cmp.Or(err, Seal(ctx, s)); err != nil {
		return v, err
	}
	var headErr error
	v.Checkpoint, err = mark(ctx, s, "checkpoint")
	v.Head, headErr = mark(ctx, s, "head")
	at, last := v.Checkpoint, max(v.Head.Seq, given, witness.Seq)
	report := func(problem string) {
		if problem != "" && len(v.Problems) < maxProblems {
			v.Problems = append(v.Problems, problem)
		}
	}
	visit := func(m Mark) {
		if at = m; m.Seq == witness.Seq && m.Hash != witness.Hash || m.Seq == v.Head.Seq && m.Hash != v.Head.Hash {
			report(fmt.Sprintf("the chain up to entry %d is not the one whose hash was noted", m.Seq))
		}
	}
	visit(at)
	switch oldest, _, readErr := store.First(ctx, s, store.Current, store.SQL(`SELECT `+columns+` FROM ledger ORDER BY seq LIMIT 1`), (*Entry).columns); {
	case readErr != nil:
		return v, readErr
	case oldest.Kind != "" && oldest.Seq <= at.Seq:
		report(fmt.Sprintf("entry %d is before the checkpoint, and so is not part of the chain", oldest.Seq))
	case at.Seq > 0 && (oldest.Kind == "" || !oldest.beyondRetention(v.Head, now.Add(clockAllowance))):
		report(fmt.Sprintf("the entries up to %d were dropped before their time", at.Seq))
	}
	for err = cmp.Or(err, headErr); err == nil && at.Seq < last; {
		var entries []Entry
		if entries, err = after(ctx, s, at.Seq); len(entries) == 0 || entries[0].Seq > last {
			report(missing(at.Seq+1, last))
			break
		}
		for _, e := range entries {
			if e.Seq <= last {
				report(at.check(e))
				visit(Mark{e.Seq, e.Hash})
				v.Entries++
			}
		}
	}
	if moved, _ := mark(ctx, s, "checkpoint"); err == nil && v.Problems != nil && moved.Seq > v.Checkpoint.Seq {
		return Verify(ctx, s, witness, now) // what seemed to be missing may have been pruned meanwhile
	}
	return v, err
}
