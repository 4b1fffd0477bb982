package fleet

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

// Lookup returns the host with a name, in a view that is fresh.
func (f *Fleet) Lookup(ctx context.Context, name string) (Host, error) {
	if err := f.Sync(ctx); err != nil {
		return Host{}, err
	}
	v := f.View()
	if h, ok := v.Named(name); ok {
		return h, nil
	}
	var names []string
	for _, h := range v.Hosts {
		names = append(names, h.Name)
	}
	return Host{}, fault.NotFound.Errorf("there is no host %.80q in the fleet%s", name, ident.Suggest(name, names))
}

// outlast is [Fleet.Await] for what itself interrupts the store, as a change of voters may.
func (f *Fleet) outlast(ctx context.Context, holds func(*View) bool) error {
	for f.Await(ctx, holds) != nil {
		if ctx.Err() != nil {
			return fault.Unavailable.Errorf("cannot see it through: %w", context.Cause(ctx))
		}
	}
	return nil
}

func (f *Fleet) setState(ctx context.Context, h Host, state HostState, what event.Type) error {
	if h.State == state {
		return nil
	}
	defer f.Announce(ctx)
	return f.Shared.Commit(ctx, store.Increment(hostsVersion),
		store.SQL(`UPDATE hosts SET state = ? WHERE id = ? AND state != 'gone'`, state, h.ID),
		journal.New(ctx, what, "", reason{h.Name, "host " + h.Name + " is " + string(state)}).Statement())
}

// Drain moves a host's movable instances elsewhere, and keeps others from coming. It returns when they
// have moved. Unless it is forced, it refuses if one would have nowhere to go.
func (f *Fleet) Drain(ctx context.Context, h Host, force bool) error {
	return f.vacate(ctx, h, Drained, force)
}

// Undrain lets a host be given instances again. None moves to it by itself.
func (f *Fleet) Undrain(ctx context.Context, h Host) error {
	return f.setState(ctx, h, Active, event.FleetUndrained)
}

func (f *Fleet) vacate(ctx context.Context, h Host, state HostState, force bool) error {
	v := f.View()
	held := v.HeldBy(h.ID)
	homeless := func(v *View, l Lease) bool {
		spec := v.Specs[l.Entity]
		return spec == nil || len(f.Alternatives(v, &spec.Entity, h.ID)) == 0
	}
	var stuck []string
	for _, l := range held {
		if homeless(v, l) && !l.Standing.Stopped && v.Specs[l.Entity] != nil {
			stuck = append(stuck, l.Entity)
		}
	}
	if stuck != nil && !force {
		return fault.Conflict.Errorf(`nothing was changed, because no other host can run %s; "rigctl status" says why, and --force stops them until one can`,
			listed(slices.Compact(stuck)))
	}
	if err := f.setState(ctx, h, state, event.FleetDrained); err != nil {
		return err
	}
	return f.outlast(ctx, func(v *View) bool {
		return v.host(h.ID).State != state || !slices.ContainsFunc(held, func(l Lease) bool {
			holder := v.Leases[l.name()].Host
			return !homeless(v, l) && holder == "" || holder == h.ID && (f.Alive(h) || !homeless(v, l))
		})
	})
}

// Withdraw hands over this host's movable instances and its vote, so that it can depart.
func (f *Fleet) Withdraw(ctx context.Context, force bool) error {
	self, err := f.Lookup(ctx, f.config.Load().Host)
	if err != nil {
		return err
	}
	managed := f.Membership.Get().Replica != nil
	if managed && !slices.ContainsFunc(f.Others(), func(h Host) bool { return h.State != Leaving && f.Alive(h) }) {
		return fault.Conflict.Errorf("cannot leave: no other host is up, so this one has the fleet's store")
	}
	if err := f.Await(ctx, func(*View) bool { return f.Drained() }); err != nil {
		return fault.Unavailable.Errorf("cannot leave before this host's spool has drained: %w", err)
	}
	if err := f.vacate(ctx, self, Leaving, force); err != nil || !managed {
		return err
	}
	for sleep(ctx, tendEvery) {
		v := f.View()
		if v.host(f.id).State != Leaving {
			return fault.Conflict.Errorf("cannot leave: the host was undrained meanwhile")
		}
		if members, _, err := f.Cluster.Confirmed(ctx); err == nil && !v.host(f.id).Voter && f.VotersSettled(members) {
			return nil
		}
	}
	return fault.Unavailable.Errorf("the host has yet to hand over its vote: %w", context.Cause(ctx))
}

const departTries = 5

// Depart takes this host out of the fleet. Call it once its runs have ended.
func (f *Fleet) Depart(ctx context.Context) error {
	if !f.Drained() {
		return errors.New("its spool has yet to drain")
	}
	defer f.Nudge()
	// Giving up its vote may have started an election, and the agents are already stopped, so it is worth waiting that out.
	for op, tries := (store.Operation{ID: ident.New()}), 1; ; tries++ {
		_, err := store.OnceAs(ctx, f.Shared, op, false, func() (struct{}, []store.Statement, error) {
			return struct{}{}, f.expel(ctx, f.View().host(f.id), "left the fleet"), nil
		})
		if fault.KindOf(err) != fault.Unavailable || tries == departTries {
			return err
		}
		time.Sleep(time.Second)
	}
}

// Remove takes a dead host out of the fleet. Its pinned names become free, and keep their memory and mail.
func (f *Fleet) Remove(ctx context.Context, h Host) error {
	if h.ID == f.id || f.Reach(ctx, h) == nil {
		return fault.Conflict.Errorf(`host %s is up; run "rigctl fleet leave" on it, or stop it first`, h.Name)
	}
	defer f.Announce(ctx)
	return f.Shared.Commit(ctx, f.expel(ctx, h, "was removed from the fleet")...)
}

// expel fences a host. Its leases run out as any dead host's do, since it may only be cut off.
func (f *Fleet) expel(ctx context.Context, h Host, how string) (statements []store.Statement) {
	for name, s := range f.View().Specs {
		if s.Source == h.ID && !s.Movable() {
			statements = append(statements, ledger.Authority(ctx, name, "")...)
		}
	}
	return append(statements,
		store.SQL(`UPDATE hosts SET state = 'gone', voter = 0, report = '{}' WHERE id = ?`, h.ID), store.Increment(hostsVersion),
		store.Set(memberCounter(h.ID), 0), store.Set(placeCounter(h.ID), 0),
		store.SQL(`DELETE FROM specs WHERE source = ? AND coalesce(json_array_length(spec, '$.Hosts'), 0) = 0`, h.ID), store.Increment(specsVersion),
		journal.New(ctx, event.FleetLeft, "", reason{h.Name, "host " + h.Name + " " + how}).Statement())
}

// Obstacles says why an entity can run on none of the hosts that it names, or returns nil.
func (f *Fleet) Obstacles(v *View, s *configs.Entity) error {
	var causes []string
	for _, name := range s.Hosts {
		why := f.Obstacle(v, s, name)
		if why == "" {
			return nil
		}
		causes = append(causes, name+": "+why)
	}
	return errors.New("no host can run it (" + strings.Join(causes, "; ") + ")")
}
