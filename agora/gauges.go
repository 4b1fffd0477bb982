package agora

import (
	"context"

	"github.com/rig/rig/internal/store"
)

// Depth is what waits in a name's inbox, and what of its waits for a person.
type Depth struct {
	Name       string
	Open, Dead int64 // mail
	Pending    int64 // approvals
	Unknown    int64 // effects
}

// Depths returns the depth of every name that has had mail, or has something waiting.
func (a *Agora) Depths(ctx context.Context) ([]Depth, error) {
	return store.Select(ctx, a.store, store.Current, store.SQL(`SELECT name, sum(open), sum(dead), sum(pending), sum(unknown) FROM (
		SELECT name, open, dead, 0 AS pending, 0 AS unknown FROM inboxes WHERE name NOT GLOB '@*'
		UNION ALL SELECT entity, 0, 0, state = 'pending', 0 FROM approvals INDEXED BY approvals_expiring WHERE closed_at IS NULL
		UNION ALL SELECT entity, 0, 0, 0, 1 FROM effects WHERE state = 'unknown' AND closed_at IS NULL) GROUP BY name`),
		func(d *Depth) []any { return []any{&d.Name, &d.Open, &d.Dead, &d.Pending, &d.Unknown} })
}

// AttachedBytes returns what attachments count against their limit.
func (a *Agora) AttachedBytes(ctx context.Context) (int64, error) {
	return store.Value[int64](ctx, a.store, store.Current, store.SQL(`SELECT sum(max(bytes, ?)) FROM attachments`, leastCharge))
}
