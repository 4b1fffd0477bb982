package fleet

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/rigd/internal/mesh"
	"github.com/rig/rig/rigd/internal/replica"
)

// Want has the host move to a secret, as soon as every other host wants it too.
func (f *Fleet) Want(s mesh.Secret) error {
	if s == "" {
		return errors.New("the secret is empty")
	}
	return f.Membership.Update(func(m *Member) { m.Ring.Wants = s })
}

// Rotate gives every host of a managed fleet a new secret, and returns once all have dropped the old one.
func (f *Fleet) Rotate(ctx context.Context) error {
	if f.Membership.Get().Replica == nil {
		return fault.Conflict.Errorf("Rig does not keep this fleet's secret; put the new one in fleet.secret_file on each host, and reload each")
	}
	if err := f.Sync(ctx); err != nil {
		return err
	}
	if err := f.eachOther(func(h Host) error { return f.Reach(ctx, h) }); err != nil {
		return fault.Conflict.Errorf("cannot rotate the secret until every host answers, or is removed: %w", err)
	}
	secret := mesh.NewSecret()
	if err := f.Want(secret); err != nil {
		return err
	}
	return f.spread(ctx, secret)
}

// spread gives a secret to every other host, also to one that joins meanwhile, and waits until none knows another.
func (f *Fleet) spread(ctx context.Context, secret mesh.Secret) error {
	done, told := mesh.RingOf(secret).Marks(), map[string]bool{f.id: true}
	untold := func(h Host) bool { return !told[h.ID] }
	behind := func(h Host) bool { return !reflect.DeepEqual(h.Marks, done) }
	replaced := func() bool { return f.Membership.Get().Ring.Wants != secret }
	for {
		hosts := f.View().Hosts
		if !slices.ContainsFunc(hosts, behind) {
			return nil
		} else if replaced() {
			return fault.Conflict.Errorf(`a later rotation has taken the place of this one; "rigctl fleet" shows whether that is done`)
		}
		for _, h := range hosts {
			if !untold(h) {
				continue
			}
			if _, err := post[struct{}](ctx, f.Mesh.Client(), h.Address, "/secret", secret); err != nil {
				return fault.Conflict.Errorf("host %s may not have got the new secret, and the old one stays good until it has; rotate again: %w", h.Name, err)
			}
			told[h.ID] = true
		}
		if err := f.outlast(ctx, func(v *View) bool {
			return replaced() || slices.ContainsFunc(v.Hosts, untold) || !slices.ContainsFunc(v.Hosts, behind)
		}); err != nil {
			return err
		}
	}
}

// Rotating names the hosts that a rotation of the secret waits for, if one is under way.
func (f *Fleet) Rotating() (waitsFor []string) {
	v, wants := f.View(), f.Membership.Get().Ring.Wants.Mark()
	for _, behind := range []func(mesh.Marks) bool{
		func(m mesh.Marks) bool { return !slices.Contains(m.Knows, wants) },
		func(m mesh.Marks) bool { return m.Uses != wants || len(m.Knows) > 1 },
	} {
		for _, h := range v.Hosts {
			if wants != "" && h.Marks.Uses != "" && behind(h.Marks) {
				waitsFor = append(waitsFor, h.Name)
			}
		}
		if waitsFor != nil {
			break
		}
	}
	return waitsFor
}

// PrepareReplica writes the files of the host's rqlited, if it has one, and renews its certificate if that is due.
func (f *Fleet) PrepareReplica() error {
	if m := f.Membership.Get(); m.Replica != nil {
		if err := f.Node().Prepare(m.Ring, f.Mesh.Keys); err != nil {
			return fmt.Errorf("cannot write the files of rqlited: %w", err)
		}
	}
	return nil
}

// rotate takes the ring's next step if the fleet is ready for it. The host shows a step
// to the others only once its own rqlited has taken it too.
func (f *Fleet) rotate(ctx context.Context) error {
	m, v := f.Membership.Get(), f.View()
	if marks := m.Ring.Marks(); !reflect.DeepEqual(marks, *f.marks.Load()) {
		return f.show(ctx, m)
	}
	var marks []mesh.Marks
	for _, h := range v.Hosts {
		if h.Address != "" {
			marks = append(marks, h.Marks)
		}
	}
	next := m.Ring.Next(marks)
	restarts := m.Replica != nil && len(next.Knows) != len(m.Ring.Knows)
	if f.Standing().Phase != Ready || reflect.DeepEqual(next, m.Ring) || restarts && !f.mayRestart(v, next) {
		return nil
	}
	if m.Replica != nil { // before the member changes, which restarts it
		if err := f.Node().Prepare(next, f.Mesh.Keys); err != nil {
			return err
		}
	}
	if err := f.Membership.Update(func(m *Member) { m.Ring.Uses, m.Ring.Knows = next.Uses, next.Knows }); err != nil {
		return err
	}
	err := errors.Join(f.Mesh.SetRing(next), f.PrepareReplica())
	if f.assign(); next.Settled() && next.Uses != "" {
		f.emit(ctx, event.FleetSecretRotated, "", reason{Reason: "this host no longer accepts a former secret"})
	}
	return err
}

func (f *Fleet) show(ctx context.Context, m Member) error {
	if m.Replica != nil {
		if err := f.PrepareReplica(); err != nil {
			return err
		}
		if _, revision := f.Node().Spec(*m.Replica, m.Ring); !f.runner.RunsReplica(revision) {
			return nil
		}
		if err := f.Cluster.Ready(ctx, replica.URL(m.Replica.Advertise)); err != nil {
			return err
		}
	}
	f.marks.Store(new(m.Ring.Marks()))
	f.Wake()
	return nil
}

// mayRestart reports whether it is this host's turn to restart its rqlited with a ring:
// every host is up, and those before it by name have taken the same step.
func (f *Fleet) mayRestart(v *View, next mesh.Ring) bool {
	before := true
	for _, h := range v.Hosts {
		before = before && h.ID != f.id
		taken := slices.Contains(h.Marks.Knows, next.Wants.Mark()) && (len(next.Knows) > 1 || len(h.Marks.Knows) == 1)
		if !f.Alive(h) || before && !taken {
			return false
		}
	}
	return true
}
