package store

import (
	"context"
	"errors"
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

func (op Operation) insert(result any) Statement {
	return SQL(`INSERT INTO operations (id, digest, result, at) VALUES (?, ?, ?, ?)`,
		op.ID, op.Digest, JSON(result), time.Now())
}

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
	if keyed {
		if first, found, err := replay[T](ctx, s, op); found || err != nil {
			return first, err
		}
	}
	result, statements, err := plan()
	switch {
	case err == nil && keyed:
		err = s.submit(ctx, append([]Statement{op.insert(result)}, statements...))
	case err == nil:
		err = s.Commit(ctx, statements...)
	}
	if err != nil && keyed && fault.KindOf(err) != fault.Unavailable {
		// A twin may have committed since the look above, and that alone can make plan fail.
		if first, found, lookErr := replay[T](ctx, s, op); found || errors.Is(err, errDuplicate) {
			return first, lookErr
		}
	}
	return result, err
}

func replay[T any](ctx context.Context, s *Store, op Operation) (result T, found bool, err error) {
	digest, found, err := First(ctx, s, Current, SQL(`SELECT digest, result FROM operations WHERE id = ?`, op.ID),
		func(digest *string) []any { return []any{digest, JSON(&result)} })
	if found && digest != op.Digest {
		err = fault.Invalid.Errorf("this idempotency key was used for a different request; use a new key for each change")
	}
	return result, found, err
}

// pruneStep bounds the rows that one transaction deletes, so that writers keep their turn.
const pruneStep = 2000

// Prune deletes the rows of a table that match a condition, in bounded steps.
func (s *Store) Prune(ctx context.Context, table, condition string, args ...any) error {
	matching := SQL(`SELECT rowid FROM `+table+` WHERE `+condition, args...).Append(`LIMIT ?`, pruneStep)
	for {
		n, err := Value[int](ctx, s, Current, SQL(`SELECT count(*) FROM (`).Join(matching).Append(`)`))
		if err != nil || n == 0 {
			return err
		}
		if err := s.Commit(ctx, SQL(`DELETE FROM `+table+` WHERE rowid IN (`).Join(matching).Append(`)`)); err != nil {
			return err
		}
	}
}

// PruneOperations forgets the operations that are older than [OperationLife].
func (s *Store) PruneOperations(ctx context.Context, now time.Time) error {
	return s.Prune(ctx, "operations", `at < ?`, now.Add(-OperationLife))
}
