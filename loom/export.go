package loom

import (
	"context"
	"slices"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// Export returns a function that calls each for every memory of an entity, declared or not, that the caller
// may read. They are those that were there at this call, in the order in which they were stored, and as stored.
func (l *Loom) Export(ctx context.Context, caller grant.Holder, entity string) (func(each func(Memory) error) error, error) {
	if err := require(caller, grant.MemoryRead, entity); err != nil {
		return nil, err
	}
	if _, err := l.holds(ctx, entity); err != nil {
		return nil, err
	}
	var seqs []int64
	_, _, err := store.First(store.Patiently(ctx), l.store, store.Current, store.SQL(`SELECT json_group_array(seq) FROM memories WHERE entity = ?`, entity),
		func(*struct{}) []any { return []any{store.JSON(&seqs)} })
	slices.Sort(seqs)
	visible := listing(store.SQL(`(? OR NOT private)`, caller.Has(grant.MemoryPrivate, entity)))
	return func(each func(Memory) error) (err error) {
		for len(seqs) > 0 && err == nil {
			var page []Memory
			page, seqs, err = visible.Pick(store.Patiently(ctx), l.store, seqs)
			for i := 0; i < len(page) && err == nil; i++ {
				err = each(page[i])
			}
		}
		return err
	}, err
}
