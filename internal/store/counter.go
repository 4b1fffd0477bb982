package store

import (
	"context"

	"github.com/rig/rig/internal/fault"
)

// A counter is a named number in a store: a cursor, an epoch, or the version of
// a table. One that was never set is zero.

// Counter reads one counter.
func (s *Store) Counter(ctx context.Context, name string) (int64, error) {
	return Value[int64](ctx, s, Current, SQL(`SELECT n FROM counters WHERE name = ?`, name))
}

// Counters reads, at one moment, the counters whose names start with prefix.
func (s *Store) Counters(ctx context.Context, prefix string) (map[string]int64, error) {
	type counter struct {
		name string
		n    int64
	}
	rows, err := Select(ctx, s, Current, SQL(`SELECT name, n FROM counters WHERE name >= ? AND name < ?`, prefix, prefix+"\x7f"),
		func(c *counter) []any { return []any{&c.name, &c.n} })
	counters := make(map[string]int64, len(rows))
	for _, c := range rows {
		counters[c.name] = c.n
	}
	return counters, err
}

// Increment adds one to a counter.
func Increment(name string) Statement {
	return SQL(`INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET n = n + 1`, name)
}

// Set gives a counter a value.
func Set(name string, n int64) Statement {
	return SQL(`INSERT OR REPLACE INTO counters VALUES (?, ?)`, name, n)
}

// Expect is a guard that a counter has a value.
func Expect(guard, name string, n int64) Statement {
	return Guard(guard, `coalesce((SELECT n FROM counters WHERE name = ?), 0) = ?`, name, n)
}

// Advance moves a counter on, and trips the guard "counter" unless it stood at from.
func Advance(name string, from, to int64) []Statement {
	return []Statement{Expect("counter", name, from), Set(name, to)}
}

// CarriedCounter has one counter move with a host's data into a fleet's store. Its name must need no quoting.
func CarriedCounter(name string) Table {
	return Table{Name: "counters", Columns: "name, n", Where: `name = '` + name + `'`, Replace: true}
}

// Fence is a writer's right to write, which ends when a counter moves. The zero Fence never ends.
type Fence struct {
	Counter string `json:"counter"`
	Value   int64  `json:"value"`
}

const fenced = "fenced"

// Guard aborts a batch with an error of kind [fault.Unauthenticated] once the right has ended.
func (f Fence) Guard() Statement {
	if f.Counter == "" {
		return Statement{}
	}
	return Expect(fenced, f.Counter, f.Value)
}

func fencedError() error {
	return fault.Unauthenticated.Errorf("the write was refused, because its run no longer holds the instance, "+
		"or its host is no longer in the fleet (%w)", GuardError{fenced})
}

type fenceKey struct{ store *Store }

// Fenced has every batch that is committed to this store under ctx check f.
func (s *Store) Fenced(ctx context.Context, f Fence) context.Context {
	return context.WithValue(ctx, fenceKey{s}, f)
}

// FenceOf returns the fence that ctx carries for this store.
func (s *Store) FenceOf(ctx context.Context) Fence {
	f, _ := ctx.Value(fenceKey{s}).(Fence)
	return f
}
