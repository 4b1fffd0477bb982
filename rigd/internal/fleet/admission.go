package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/mesh"
)

// Admit makes the host's first try at its fleet, before any agent is touched. It
// returns why the host is refused, if it is. A store that does not answer is no refusal.
func (f *Fleet) Admit(ctx context.Context) error {
	f.passing.Lock()
	defer f.passing.Unlock()
	if f.admitted {
		return nil
	}
	err := f.admit(ctx, false)
	if err == nil && f.admitted {
		err = f.refresh(ctx)
	}
	if fault.KindOf(err) == fault.Unavailable && (!store.Misconfigured(err) || f.Membership.Get().Fleet != "") {
		return nil
	}
	return err
}

// admit checks that the host belongs to the store, or may join it, and registers it.
// Unless it may copy, it stops short where there is data to carry over.
func (f *Fleet) admit(ctx context.Context, mayCopy bool) error {
	member := f.Membership.Get()
	if err := f.checkStore(ctx, member); err != nil {
		return err
	}
	if err := f.Store.Migrate(ctx, f.Schemas...); err != nil {
		return err
	}
	fleet, err := journal.Identity(ctx, f.Store)
	if err != nil {
		return err
	}
	for registered := false; !registered; {
		if registered, err = f.register(ctx, member, mayCopy); err != nil && !errors.As(err, new(store.GuardError)) {
			return err
		} else if err == nil && !registered {
			return nil
		}
	}
	if f.placedAt.IsZero() {
		f.placedAt = time.Now()
	}
	if f.counters = nil; member.Fleet == "" {
		if err := f.settleIn(ctx, fleet); err != nil {
			return err
		}
	}
	f.admitted = true
	return nil
}

// checkStore refuses another fleet's store, without writing to it.
func (f *Fleet) checkStore(ctx context.Context, member Member) error {
	fleet, err := journal.KnownIdentity(ctx, f.Store)
	switch {
	case err != nil:
		return err
	case member.Fleet == "":
		return f.greet(ctx, fleet)
	case fleet == "":
		return fmt.Errorf("the store is empty, and this host belongs to fleet %s; point store.rqlite.urls at that fleet's store, "+
			"or delete %s to start a new fleet", member.Fleet, f.Membership.Path)
	case fleet != member.Fleet:
		return fmt.Errorf("this is another fleet's store: it is of fleet %s, and this host belongs to %s; correct store.rqlite.urls, "+
			"or delete %s to join that fleet instead", fleet, member.Fleet, f.Membership.Path)
	}
	return nil
}

// greet checks a new host's secret and store against the hosts that it was told to join.
func (f *Fleet) greet(ctx context.Context, fleet string) error {
	seeds := slices.DeleteFunc(slices.Clone(f.config.Load().Fleet.Join), func(address string) bool { return address == f.Address || f.Mesh == nil })
	errs := make([]error, len(seeds))
	var greetings sync.WaitGroup
	for i, address := range seeds {
		greetings.Go(func() {
			switch other, err := f.hello(ctx, address); {
			case errors.Is(err, mesh.ErrStranger):
				errs[i] = fmt.Errorf("the host at %s has another secret; give this host the fleet's own in fleet.secret_file, or correct fleet.join", address)
			case err == nil && other.Fleet != "" && other.Fleet != fleet:
				// The two may have founded this very store a moment ago.
				if now, err := journal.KnownIdentity(ctx, f.Store); err != nil {
					errs[i] = err
				} else if now != other.Fleet {
					errs[i] = fmt.Errorf("this is another fleet's store: host %s at %s uses a different one; correct store.rqlite.urls, or fleet.join", other.Name, address)
				}
			}
		})
	}
	greetings.Wait()
	return errors.Join(errs...)
}

// register writes the host's row if it has none, along with what it brings. It trips a guard if another host was first.
func (f *Fleet) register(ctx context.Context, member Member, mayCopy bool) (registered bool, err error) {
	counters, err := f.Store.Counters(ctx, watched)
	if err != nil {
		return false, err
	}
	v, err := readView(ctx, f.Store)
	if err != nil {
		return false, err
	}
	if slices.Contains(v.Gone, f.id) {
		f.view.Store(v) // its names are no longer its own
		for _, p := range v.parts() {
			f.remember(p)
		}
		return false, fmt.Errorf(`this host was removed from the fleet; run "rigctl fleet leave" here, or delete %s, and then it can join afresh`, f.Membership.Path)
	}
	if err := errors.Join(v.checkName(f.id, f.config.Load().Host), f.checkSecret(v, member)); err != nil {
		return false, err
	}
	if row, known := v.Host(f.id); known {
		statements, err := f.takePlace(ctx, row, counters)
		if err == nil {
			err = f.Store.Commit(ctx, statements...)
		}
		return err == nil, err
	}
	statements := append(store.Advance(hostsVersion, counters[hostsVersion], counters[hostsVersion]+1), f.saveHost(),
		store.Set(memberCounter(f.id), 1), store.Set(placeCounter(f.id), f.place()),
		journal.New(ctx, event.FleetJoined, "", reason{f.config.Load().Host, f.config.Load().Host + " joined the fleet"}).Statement())
	if f.Former != nil {
		if err := f.checkClaims(ctx, v); err != nil || !mayCopy {
			return false, err
		}
		if err := f.Membership.Update(func(m *Member) { m.Copying = true }); err != nil {
			return false, err
		}
		if err := f.carry(ctx); err != nil {
			return false, err
		}
		if len(v.Hosts) > 0 {
			if err := f.narrowHalts(ctx); err != nil {
				return false, err
			}
		}
		statements = slices.Concat(statements, f.inheritance(ctx, v, counters), f.ownHalts())
	}
	err = f.Store.Commit(ctx, statements...)
	return err == nil, err
}

func (v *View) checkName(id, name string) error {
	if other, taken := v.Named(name); taken && other.ID != id {
		return fault.Conflict.Errorf(`the fleet already has a host named %s%s; give this one another name with the host key, `+
			`or run "rigctl fleet remove %[1]s" if that one is gone for good`, name, at(other.Address))
	}
	return nil
}

func at(address string) string {
	if address == "" {
		return ""
	}
	return ", at " + address
}

// checkSecret refuses a host that brings a secret for the first time, unless it is the fleet's.
func (f *Fleet) checkSecret(v *View, member Member) error {
	if member.Ring.Uses == "" || v.host(f.id).Marks.Uses != "" {
		return nil
	}
	var strangers []string
	for _, h := range v.Hosts {
		if h.Marks.Uses != "" && !h.Marks.Understands(member.Ring.Marks()) {
			strangers = append(strangers, h.Name)
		}
	}
	if len(strangers) > 0 {
		return fmt.Errorf("this host has the wrong secret: it is not the one that %s use; copy the fleet's own to fleet.secret_file, "+
			"or wait if it is being rotated", listed(strangers))
	}
	return nil
}

// listed names the first few of a list.
func listed(names []string) string {
	const few = 5
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

// settleIn records that the host is a member. Its view is on disk first, since a start without quorum will rely on it.
func (f *Fleet) settleIn(ctx context.Context, fleet string) error {
	if err := f.refresh(ctx); err != nil {
		return err
	}
	if err := f.Recorder.Save(ctx, journal.Entry{}); err != nil {
		return err
	}
	if err := f.Membership.Update(func(m *Member) { m.Fleet, m.Copying = fleet, false }); err != nil {
		return err
	}
	if f.Former != nil {
		if err := f.Former.Retire(); err != nil {
			f.Log.Warn().Err(err).Msg("cannot set the embedded store aside; the next start will")
		}
	}
	if f.Mesh != nil {
		f.Mesh.Admit(fleet)
		f.meet()
		f.Nudge()
	}
	return nil
}
