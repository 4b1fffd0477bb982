package store

import "context"

type riderKey struct{ store *Store }

// WithRider has the change that [Once] makes to this store under ctx begin with more statements.
// So whoever calls a service can record, in the service's own batch, that the call was made.
func (s *Store) WithRider(ctx context.Context, statements ...Statement) context.Context {
	return context.WithValue(ctx, riderKey{s}, statements)
}

// riderOf returns the statements that ctx carries for this store.
func (s *Store) riderOf(ctx context.Context) []Statement {
	statements, _ := ctx.Value(riderKey{s}).([]Statement)
	return statements
}
