package fleet

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

// restoredCounter holds the stamp of the halt that the last restore gave.
const restoredCounter = "restored"

// Restore makes a store that comes from a backup that of one host on its own, and halts it. The hosts of
// its fleet are removed, as dead ones would be, and their names returned. No lease has a holder.
func Restore(ctx context.Context, s *store.Store, now time.Time) (hosts []string, err error) {
	v, err := readView(ctx, s)
	orders, haltErr := halt.Read(ctx, s)
	if err = cmp.Or(err, haltErr); err != nil {
		return nil, err
	}
	o := halt.Order{
		Target: grant.Everything, Stamp: max(now.UnixMilli(), orders[grant.Everything].Stamp+1), Halted: true, Actor: journal.Daemon,
		Reason: "restored from a backup, and not yet reviewed",
	}
	statements := []store.Statement{
		o.Save(), store.Set(restoredCounter, o.Stamp), ledger.Add(ctx, string(event.FleetHalted), o.Target, "", ledger.Digest(o)),
		journal.New(ctx, event.FleetHalted, "", reason{Reason: o.String()}).Statement(),
		store.SQL(`UPDATE hosts SET state = ?, voter = 0, report = '{}' WHERE id != ?`, Gone, alone), store.SQL(`DELETE FROM invitations`),
	}
	for _, h := range v.Hosts {
		if h.ID != alone {
			hosts, statements = append(hosts, h.Name), append(statements, store.Set(memberCounter(h.ID), 0), store.Set(placeCounter(h.ID), 0))
		}
	}
	for name, spec := range v.Specs {
		if !spec.Movable() && spec.Source != alone {
			statements = append(statements, deleteSpec(ctx, name)...)
		}
	}
	for _, l := range v.Leases {
		// Epochs went on after the backup. None rises once a second for long, so the clock is ahead of them all.
		l.Epoch, l.Host, l.Wanted = max(l.Epoch+1, now.Unix()), "", ""
		statements = append(statements, store.Set(l.fence().Counter, l.Epoch), l.save())
	}
	return hosts, s.Commit(ctx, statements...)
}

// Unreviewed returns the orders of an embedded store for as long as the halt of its restore is in force, and otherwise none.
func Unreviewed(ctx context.Context, embedded *store.Store) (halt.Orders, error) {
	stamp, err := embedded.Counter(ctx, restoredCounter)
	orders, haltErr := halt.Read(ctx, embedded)
	if err = cmp.Or(err, haltErr); err != nil || stamp == 0 || orders[grant.Everything].Stamp != stamp {
		return nil, err
	}
	return orders, nil
}

// Carried returns the rows that move with a host's data into a fleet's store: the hosts that a restore
// removed, by which their movable entities are known to be free for any file to declare.
func Carried() []store.Table {
	return []store.Table{{Name: "hosts", Columns: "id, name, state, voter, report", Where: `state = '` + string(Gone) + `'`, Replace: true}}
}
