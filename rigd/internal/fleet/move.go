package fleet

import (
	"context"
	"slices"
	"strings"

	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Move passes an instance to a host, or to the least busy of the others if to is empty.
// It returns when that host holds the lease; by then the former run has ended.
func (f *Fleet) Move(ctx context.Context, entity string, instance int, to string) error {
	if err := f.Sync(ctx); err != nil {
		return err
	}
	v := f.View()
	spec, l := v.Specs[entity], v.Lease(entity, instance)
	if spec == nil || !spec.Movable() {
		return fault.Conflict.Errorf("cannot move %s: it is pinned to its host; give it hosts to make it movable", entity)
	}
	if to == "" {
		if to = loadOf(v).least(f.Alternatives(v, &spec.Entity, l.Host), entity); to == "" {
			return fault.Conflict.Errorf(`cannot move %s: no other host can run it; "rigctl status %[1]s" says why`, entity)
		}
	}
	target, _ := v.Named(to)
	switch obstacle := f.Obstacle(v, &spec.Entity, to); {
	case !slices.Contains(spec.Hosts, to):
		return fault.Conflict.Errorf("cannot move %s to %.80q: its hosts are %s", entity, to, strings.Join(spec.Hosts, ", "))
	case l.Host != "" && l.Host == target.ID:
		return nil
	case obstacle != "":
		return fault.Conflict.Errorf("cannot move %s to %s: %s", entity, to, obstacle)
	}
	if l.Host != "" && (l.Wanted == nobody || l.Wanted == elsewhere) {
		return fault.Unavailable.Errorf("cannot move %s now, since its lease is being given up already; try again", entity)
	}
	wanted := l
	wanted.Wanted = target.ID
	if err := f.order(ctx, l, wanted, "move", "moved to "+to); err != nil {
		return err
	}
	if err := f.Await(ctx, func(v *View) bool {
		now := v.Lease(entity, instance)
		return now.Epoch > l.Epoch && now.Wanted != target.ID || v.Specs[entity] == nil
	}); err != nil {
		return fault.Unavailable.Errorf("the move of %s is ordered, and not done yet: %w", entity, err)
	}
	if v := f.View(); v.Lease(entity, instance).Host != target.ID {
		return fault.Conflict.Errorf(`%s did not take %s over; "rigctl status %[2]s" says where it is`, to, entity)
	}
	return nil
}

// Command records a start or a stop for an instance whose holder cannot be asked, to be obeyed by the next that holds it.
func (f *Fleet) Command(ctx context.Context, l Lease, verb entities.Verb) error {
	next, how := l, "started"
	if next.Standing = (entities.Standing{}); verb == entities.Stop {
		how = "stopped"
		next.Standing = entities.Standing{Stopped: true, Reason: "stopped by " + journal.OriginOf(ctx).Actor}
	}
	if l.Host != "" && l.Wanted != elsewhere {
		next.Wanted = nobody
	}
	return f.order(ctx, l, next, string(verb), how)
}

// order writes a person's wish into a lease, unless the lease has changed since it was read.
func (f *Fleet) order(ctx context.Context, l, next Lease, command, how string) error {
	defer f.Nudge()
	defer func() { _ = f.Sync(ctx) }() // what follows goes by the view
	err := f.Shared.Commit(ctx, store.Expect("unchanged", l.fence().Counter, l.Epoch), l.unchanged(), next.save(), store.Increment(leasesVersion),
		journal.New(ctx, event.EntityCommanded, l.Entity, struct {
			Instance int    `json:"instance"`
			Reason   string `json:"reason"`
			Command  string `json:"command"`
		}{l.Instance, how + " by " + journal.OriginOf(ctx).Actor, command}).Statement())
	if store.Tripped(err, "unchanged") {
		return fault.Unavailable.Errorf("the lease of %s has just changed; try again", l.name())
	}
	return err
}

// Recorded returns nil once the leases that this host holds of an entity show how its instances stand,
// so that a stop will outlast the host.
func (f *Fleet) Recorded(ctx context.Context, entity string, instances []int, stopped bool) error {
	if err := f.Sync(ctx); err != nil {
		return err
	}
	for _, i := range instances {
		if l := f.View().Lease(entity, i); l.Standing.Stopped != stopped {
			return fault.Unavailable.Errorf("the lease of %s changed hands meanwhile; try again", l.name())
		}
	}
	return nil
}
