package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rig/rig/internal/fault"
)

// OperationLife is how long a retry is recognised.
const OperationLife = 24 * time.Hour

// Operation identifies a change across a caller's retries.
type Operation struct {
	ID     string
	Digest string // of the request, to tell a retry from a reused id
}

// Record returns the statement that stores the operation with its result. It fails a batch
// whose operation was applied before, with an error for which [Repeated] is true.
func (op Operation) Record(result any) Statement {
	return SQL(`INSERT INTO operations (id, digest, result, at) VALUES (?, ?, ?, ?)`,
		op.ID, op.Digest, JSON(result), time.Now())
}

// Repeated reports whether a batch failed because it holds an operation that was applied before.
func Repeated(err error) bool { return errors.Is(err, errDuplicate) }

type operationKey struct{}

// WithOperation marks the change that [Once] makes under ctx as op.
func WithOperation(ctx context.Context, op Operation) context.Context {
	return context.WithValue(ctx, operationKey{}, op)
}

// OperationOf returns the operation that ctx carries.
func OperationOf(ctx context.Context) (Operation, bool) {
	op, ok := ctx.Value(operationKey{}).(Operation)
	return op, ok
}

// Once commits the statements that plan returns, and returns plan's result. If
// ctx carries an operation that was committed before, it changes nothing and
// returns the first result.
//
// The result is kept as JSON for [OperationLife], so it should hold ids, and
// never a secret or a user's text.
func Once[T any](ctx context.Context, s *Store, plan func() (T, []Statement, error)) (T, error) {
	op, keyed := OperationOf(ctx)
	return OnceAs(ctx, s, op, keyed, plan)
}

// OnceQuickly is [Once] without the first look; see [OnceAs].
func OnceQuickly[T any](ctx context.Context, s *Store, plan func() (T, []Statement, error)) (T, error) {
	op, _ := OperationOf(ctx)
	return OnceAs(ctx, s, op, false, plan)
}

// OnceAs is [Once] for a given operation, or for none if its id is empty. Unless lookFirst is set,
// a retry is planned again and known only by its failure. That spares every other call a read, and
// suits a plan that is quick and changes nothing by itself.
func OnceAs[T any](ctx context.Context, s *Store, op Operation, lookFirst bool, plan func() (T, []Statement, error)) (T, error) {
	keyed := op.ID != ""
	if lookFirst {
		if first, found, err := Replay[T](ctx, s, op); found || err != nil {
			return first, err
		}
	}
	result, statements, err := plan()
	statements = slices.Concat(s.riderOf(ctx), statements)
	switch {
	case err == nil && keyed:
		err = s.submit(ctx, append([]Statement{op.Record(result)}, statements...))
	case err == nil:
		err = s.Commit(ctx, statements...)
	}
	if err != nil && keyed && fault.KindOf(err) != fault.Unavailable {
		// An earlier attempt may have committed, and that alone can make plan fail.
		if first, found, lookErr := Replay[T](ctx, s, op); found || errors.Is(err, errDuplicate) {
			return first, lookErr
		}
	}
	return result, err
}

// Replay returns the result of an operation that was applied. It is an error if that was for another request.
func Replay[T any](ctx context.Context, s *Store, op Operation) (result T, found bool, err error) {
	digest, found, err := First(ctx, s, Current, SQL(`SELECT digest, result FROM operations WHERE id = ?`, op.ID),
		func(digest *string) []any { return []any{digest, JSON(&result)} })
	if found && digest != op.Digest {
		err = fault.Invalid.Errorf("this idempotency key was used for a different request; use a new key for each change")
	}
	return result, found, err
}

// CarriedOperations lets a retry be recognised in the store that the data was carried to.
func CarriedOperations() Table {
	return Table{Name: "operations", Columns: "id, digest, result, at", Replace: true}
}

// pruneStep bounds the rows that one transaction deletes, so that writers keep their turn.
const pruneStep = 2000

// Prune deletes the rows of a table that match a condition, in bounded steps.
func (s *Store) Prune(ctx context.Context, table, condition string, args ...any) error {
	return s.PruneBy(ctx, pruneStep, table, condition, args...)
}

// PruneBy is [Store.Prune] for rows that take long to delete, and so need a smaller step.
func (s *Store) PruneBy(ctx context.Context, step int, table, condition string, args ...any) error {
	matching := SQL(`SELECT rowid FROM `+table+` WHERE `+condition, args...).Append(`LIMIT ?`, step)
	for {
		rows, err := Values[int64](Patiently(ctx), s, Current, matching)
		if err != nil || len(rows) == 0 {
			return err
		}
		// The search is a read, which holds up no writer. A row that has matched must go on matching.
		if err := s.Commit(ctx, SQL(`DELETE FROM `+table+` WHERE`).Join(Among("rowid", rows))); err != nil || len(rows) < step {
			return err
		}
	}
}

// PruneOperations forgets the operations that are older than [OperationLife].
func (s *Store) PruneOperations(ctx context.Context, now time.Time) error {
	return s.Prune(ctx, "operations", `at < ?`, now.Add(-OperationLife))
}
