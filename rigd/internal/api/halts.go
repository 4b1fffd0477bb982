package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/rigd/client"
)

const (
	maxHaltReason = 200
	// haltedWait is how long a halt waits to see the runs gone.
	haltedWait = 30 * time.Second
	haltedPoll = 50 * time.Millisecond
)

func (a *API) routeHalts() {
	handle(a, operation("GET /v1/halts", "halts", "List the halts in force, as this host knows them"),
		needing(grant.Status, func(context.Context, *struct{}) (client.Halts, error) { return a.halts(), nil }))
	handle(a, operation("POST /v1/halt", "halt", "Stop the runs of an entity or of the fleet, start no more and refuse redemptions; needs no quorum"), needing(grant.Halt, a.halt))
	handle(a, operation("POST /v1/resume", "resume", "Lift a halt"), needing(grant.Halt, a.resume))
}

func (a *API) halts() client.Halts {
	out, orders := client.Halts{Halts: []client.Halt{}}, a.Fleet.Halts()
	for _, target := range slices.Sorted(maps.Keys(orders)) {
		if o := orders[target]; o.Halted {
			out.Halts = append(out.Halts, client.Halt{
				HaltOrder: client.HaltOrder{Entity: strings.TrimPrefix(target, grant.Everything), Reason: o.Reason}, Actor: o.Actor, At: time.UnixMilli(o.Stamp).UTC(),
			})
		}
	}
	return out
}

func (a *API) order(ctx context.Context, o client.HaltOrder, halted bool) (client.Halts, error) {
	if err := ident.CheckText("reason", o.Reason, maxHaltReason); err != nil {
		return client.Halts{}, err
	}
	silent := a.Fleet.Halt(context.WithoutCancel(ctx), cmp.Or(o.Entity, grant.Everything), halted, o.Reason)
	out := a.halts()
	out.Silent = silent
	return out, nil
}

func (a *API) halt(ctx context.Context, in *body[client.HaltOrder]) (client.Halts, error) {
	if entity := in.Body.Entity; entity != "" {
		if _, err := a.Roster.Spec(entity); cmp.Or(ident.CheckName(entity), err) != nil {
			return client.Halts{}, cmp.Or(ident.CheckName(entity), err)
		}
	}
	return once(ctx, a, func(ctx context.Context) (client.Halts, error) {
		out, err := a.order(ctx, in.Body, true)
		for deadline := time.Now().Add(haltedWait); err == nil; time.Sleep(haltedPoll) {
			if out.Stopping, err = a.stillRunning(ctx, in.Body.Entity); out.Stopping == nil || time.Now().After(deadline) {
				break
			}
		}
		return out, err
	})
}

// stillRunning returns the entities that a host which answers has a process for.
func (a *API) stillRunning(ctx context.Context, entity string) (names []string, err error) {
	all, err := a.status(ctx, callerOf(ctx), &Filter{Entity: entity})
	for _, i := range all.Entities {
		if _, halted := a.Fleet.Halts().Of(i.Name); halted && slices.Contains([]string{"running", "stopping"}, i.State) {
			names = append(names, i.Name)
		}
	}
	return slices.Compact(names), err
}

func (a *API) resume(ctx context.Context, in *body[client.HaltOrder]) (client.Halts, error) {
	return once(ctx, a, func(ctx context.Context) (client.Halts, error) {
		entity, orders := in.Body.Entity, a.Fleet.Halts()
		err := a.requireQuorum(callerOf(ctx))
		if err == nil && entity != "" && !orders[entity].Halted { // one that is no longer declared can still be resumed
			_, err = a.Roster.Spec(entity)
			if err = cmp.Or(ident.CheckName(entity), err); err == nil && orders[grant.Everything].Halted {
				err = fault.Conflict.Errorf("%s is held because %s; resume the fleet, by naming no entity", entity, orders[grant.Everything])
			}
		}
		if err != nil {
			return client.Halts{}, err
		}
		return a.order(ctx, in.Body, false)
	})
}
