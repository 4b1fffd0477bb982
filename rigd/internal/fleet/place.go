package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/internal/store"
)

// A member's id is in its data directory, and that can be copied, as when a machine is
// cloned. So the store also holds the one place from which the member may renew its leases.
// A daemon that starts somewhere else takes that right over, and treats the leases as a dead
// host's: it lets them run out, since their runs may still be alive in the other place.

func placeCounter(id string) string { return watched + "place/" + id }

// place tells this daemon from one that could run beside it: two cannot have one address.
func (f *Fleet) place() int64 {
	where := f.Address
	if where == "" {
		where = proc.Boot() + f.Membership.Path
	}
	sum := sha256.Sum256([]byte(where))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 12)
}

// ownFence is this daemon's right to change the fleet's tables, which also ends when its host is removed.
func (f *Fleet) ownFence() store.Fence {
	if !f.Store.Remote() {
		return store.Fence{}
	}
	return store.Fence{Counter: placeCounter(f.id), Value: f.place()}
}

// takePlace refuses a copy of a host that is running. Otherwise it returns what makes the member this daemon's, if it is not.
func (f *Fleet) takePlace(ctx context.Context, row Host, counters map[string]int64) ([]store.Statement, error) {
	taken := counters[placeCounter(f.id)]
	if taken == f.place() {
		return nil, nil
	}
	if !f.placedAt.IsZero() {
		f.displaced.Store(true)
		return nil, fmt.Errorf("another rigd has started on a copy of this host's data directory%s, and has taken its place; "+
			"stop one of them, give it an empty directory, and restart this one", at(row.Address))
	}
	if f.Mesh != nil && row.Address != "" {
		if other, err := f.hello(ctx, row.Address); err == nil && other.ID == f.id && other.Address != f.Address {
			return nil, fmt.Errorf("this data directory is a copy of that of host %s, which is running%s; give this host an empty one", row.Name, at(row.Address))
		}
	}
	return append(store.Advance(placeCounter(f.id), taken, f.place()), f.saveHost(), store.Increment(hostsVersion),
		store.SQL(`UPDATE leases SET wanted = ? WHERE host = ?`, elsewhere, f.id), store.Increment(leasesVersion)), nil
}

// mayBeAlive reports whether a lease of this member's may still have a run in another place.
func (f *Fleet) mayBeAlive(l Lease) bool {
	return l.Wanted == elsewhere && time.Since(f.placedAt) < l.term()
}
