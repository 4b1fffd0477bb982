package journal

import (
	"context"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/store"
)

// Count is how often something happened to an entity. For an event about several messages, it is how many.
type Count struct {
	Entity  string
	Type    event.Type
	N       int64
	ByWedge int64 // those of them that a wedge led to
}

// Tally counts the events of some types since a time, without the copies from the journals with these identities.
func Tally(ctx context.Context, s *store.Store, types []event.Type, since time.Time, without []string) ([]Count, error) {
	return store.Select(store.Patiently(ctx), s, store.Current,
		store.SQL(`SELECT entity, type, sum(coalesce(json_array_length(data, '$.ids'), 1)), sum(data ->> 'reason' GLOB 'wedged: *') FROM events WHERE`).
			Join(Filter{Types: types, Since: since}.where()).Append(`AND (source = '' OR NOT`).Join(store.Among("source", without)).Append(`) GROUP BY +entity, +type`),
		func(c *Count) []any { return []any{&c.Entity, &c.Type, &c.N, &c.ByWedge} })
}

// Horizon returns the time before which events may have been dropped.
func Horizon(ctx context.Context, s *store.Store, now time.Time) (time.Time, error) {
	const full = MaxEvents * 9 / 10 // pruning leaves it short of the limit, by the pings that it drops
	return store.Value[time.Time](store.Patiently(ctx), s, store.Current, store.SQL(
		`SELECT max(?, coalesce((SELECT at FROM events WHERE task = '' AND (SELECT count(*) FROM events) >= ? ORDER BY seq LIMIT 1), 0))`, now.Add(-MaxAge), full))
}
