package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

const (
	// placeWait is how long a command waits for a host to take a lease that is free.
	placeWait = 15 * time.Second
	// glanceWait is how long a command waits for a fresh view, before it goes by the one that it has.
	glanceWait = 400 * time.Millisecond
)

func (a *API) control(ctx context.Context, c caller, verb entities.Verb, in *Selection) (out client.Instances, err error) {
	if err := a.reach(c, grant.Control, in.Name); err != nil {
		return out, err
	}
	if verb != entities.Stop {
		if err := a.requireQuorum(c); err != nil {
			return out, err
		}
	}
	if home, elsewhere := a.home(ctx, in.Name); elsewhere {
		return a.controlAt(ctx, home, verb, in)
	}
	if spec, _ := a.Roster.Spec(in.Name); spec.Movable() && !c.forwarded {
		return a.controlMovable(ctx, &spec, verb, in)
	}
	return a.controlHere(ctx, verb, in)
}

func (a *API) controlAt(ctx context.Context, h fleet.Host, verb entities.Verb, in *Selection) (client.Instances, error) {
	if h.ID == a.Fleet.ID() {
		return a.controlHere(ctx, verb, in)
	}
	do := map[entities.Verb]func(*client.Client, context.Context, string, *int) (client.Instances, error){
		entities.Start: (*client.Client).Start, entities.Stop: (*client.Client).Stop, entities.Restart: (*client.Client).Restart,
	}[verb]
	out, err := forward(ctx, a, h, func(ctx context.Context, rig *client.Client) (client.Instances, error) {
		return do(rig, ctx, in.Name, optional(in.Instance))
	})
	if fault.KindOf(err) == fault.Unavailable {
		err = fmt.Errorf("cannot %s %s: %w", verb, in.Name, err)
	}
	return out, err
}

// controlHere applies a verb to the instances on this host.
func (a *API) controlHere(ctx context.Context, verb entities.Verb, in *Selection) (client.Instances, error) {
	spec, _ := a.Roster.Spec(in.Name)
	named := func(name string) bool { return name == in.Name }
	return once(ctx, a, func(ctx context.Context) (client.Instances, error) {
		var here []int
		for _, s := range a.Entities.Status(named) {
			if in.Instance < 0 || in.Instance == s.Instance {
				here = append(here, s.Instance)
			}
		}
		if here == nil && spec.Instances > max(in.Instance, 0) {
			return client.Instances{}, fault.Unavailable.Errorf(`cannot %s %s: it is not running on its host yet, or has just moved; "rigctl status" says why`, verb, in.Name)
		}
		err := a.Entities.Command(ctx, verb, in.Name, optional(in.Instance))
		if spec.Movable() {
			if unrecorded := a.Fleet.Recorded(ctx, in.Name, here, verb == entities.Stop); unrecorded != nil && err == nil {
				err = fmt.Errorf("the %s of %s is done here, but would be forgotten if it moved now: %w", verb, in.Name, unrecorded)
			}
		}
		return client.Instances{Entities: a.ownRows(named)}, err
	})
}

// selected returns the numbers of the instances that a request is about.
func (in *Selection) selected(spec *configs.Entity) (numbers []int, err error) {
	for i := range spec.Instances {
		if in.Instance < 0 || in.Instance == i {
			numbers = append(numbers, i)
		}
	}
	if numbers == nil && in.Instance < 0 {
		return nil, fault.Conflict.Errorf("%s has no process, being external or having instances: 0", in.Name)
	} else if numbers == nil {
		return nil, fault.NotFound.Errorf("%s has no instance %d; they are numbered from 0", in.Name, in.Instance)
	}
	return numbers, nil
}

// controlMovable has each holder apply the verb. For a lease that nobody holds it is recorded in the lease.
func (a *API) controlMovable(ctx context.Context, spec *configs.Entity, verb entities.Verb, in *Selection) (out client.Instances, err error) {
	numbers, err := in.selected(spec)
	if err != nil {
		return out, err
	}
	glance, cancel := context.WithTimeout(ctx, glanceWait)
	defer cancel()
	_ = a.Fleet.Sync(glance)
	var holders []string
	var errs []error
	for _, i := range numbers {
		holder, err := a.holderFor(ctx, spec, i, verb)
		if errs = append(errs, err); holder != "" && !slices.Contains(holders, holder) {
			holders = append(holders, holder)
		}
	}
	var mu sync.Mutex
	var calls sync.WaitGroup
	for _, id := range holders {
		calls.Go(func() {
			result, err := client.Instances{}, fault.Unavailable.Errorf("cannot %s %s until the lease of a host that was removed has run out", verb, in.Name)
			if h, member := a.Fleet.View().Host(id); member {
				result, err = a.controlAt(ctx, h, verb, in)
			}
			if fault.KindOf(err) == fault.Unavailable && id != a.Fleet.ID() {
				err = a.orderInAbsence(ctx, id, verb, in, err)
			}
			mu.Lock()
			defer mu.Unlock()
			out.Entities, errs = append(out.Entities, result.Entities...), append(errs, err)
		})
	}
	calls.Wait()
	for _, i := range numbers {
		if v := a.Fleet.View(); v.Lease(in.Name, i).Host == "" {
			out.Entities = append(out.Entities, a.reconcile(v, spec, i, nil, nil)...)
		}
	}
	out.Entities = sortRows(out.Entities)
	return out, cmp.Or(errs...)
}

// orderInAbsence records a stop in the leases of a holder that does not answer, so that the instances do not
// start elsewhere. A start takes such a stop back. It returns the failure, with what was done about it.
func (a *API) orderInAbsence(ctx context.Context, holder string, verb entities.Verb, in *Selection, failure error) error {
	recorded := false
	for _, l := range a.Fleet.View().HeldBy(holder) {
		if l.Entity != in.Name || in.Instance >= 0 && in.Instance != l.Instance || verb != entities.Stop && !l.Standing.Stopped {
			continue
		}
		if l.Standing.Stopped != (verb == entities.Stop) && a.Fleet.Command(ctx, l, verb) != nil {
			return failure
		}
		recorded = true
	}
	if recorded {
		return fmt.Errorf("%w; the %s is recorded, and takes effect when that host answers or its lease runs out", failure, verb)
	}
	return failure
}

// holderFor returns the id of the host that should apply a verb to an instance, or "" if none has to.
func (a *API) holderFor(ctx context.Context, spec *configs.Entity, instance int, verb entities.Verb) (string, error) {
	l := a.Fleet.View().Lease(spec.Name, instance)
	if l.Host != "" {
		return l.Host, nil
	}
	if err := a.Fleet.Command(ctx, l, verb); err != nil || verb == entities.Stop {
		return "", err
	}
	if err := a.Fleet.Obstacles(a.Fleet.View(), spec); err != nil {
		return "", fault.Conflict.Errorf("cannot %s %s: %w", verb, spec.Name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, placeWait)
	defer cancel()
	if err := a.Fleet.Await(ctx, func(v *fleet.View) bool { l = v.Lease(spec.Name, instance); return l.Host != "" }); err != nil {
		return "", fault.Unavailable.Errorf("cannot %s %s yet, since no host has taken it: %w", verb, spec.Name, err)
	}
	return l.Host, nil
}

type moveInput struct {
	Name string `path:"name"`
	Body client.Move
}

// move takes the instances one at a time, so that the others go on working.
func (a *API) move(ctx context.Context, c caller, in *moveInput) (client.Instances, error) {
	if err := a.reach(c, grant.Control, in.Name); err != nil {
		return client.Instances{}, err
	}
	spec, _ := a.Roster.Spec(in.Name)
	numbers, err := (&Selection{in.Name, *cmp.Or(in.Body.Instance, new(-1))}).selected(&spec)
	if err != nil {
		return client.Instances{}, err
	}
	return once(ctx, a, func(ctx context.Context) (out client.Instances, err error) {
		for _, i := range numbers {
			if err := a.Fleet.Move(ctx, in.Name, i, in.Body.To); err != nil {
				return out, err
			}
		}
		a.Fleet.Announce(ctx)
		c.Grants = append(slices.Clone(c.Grants), grant.Grant{Verb: grant.Status, Target: in.Name}) // as the answer to any command shows it
		return a.status(context.WithValue(ctx, callerKey{}, c), c, &Filter{Entity: in.Name})
	})
}
