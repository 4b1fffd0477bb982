package api

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/replica"
)

// votersWait is how long rqlite has to say who its voters are.
const votersWait = 1500 * time.Millisecond

func (a *API) routeFleet() {
	handle(a, operation("GET /v1/fleet", "fleet", "Say how this host stands in its fleet, and how many failures that survives"), a.fleet)
	handle(a, operation("POST /v1/fleet/init", "init-fleet", "Start a fleet whose rqlite Rig manages, with this host's data"),
		needing(grant.Fleet, func(ctx context.Context, in *body[client.Founding]) (client.Done, error) {
			return once(ctx, a, func(ctx context.Context) (client.Done, error) { return done(a.Daemon.Found(ctx, in.Body.Listen)) })
		}))
	handle(a, creating(operation("POST /v1/fleet/invite", "invite", "Make an invitation for one host")), needing(grant.Fleet, a.invite))
	handle(a, operation("POST /v1/fleet/join", "join-fleet", "Join a fleet, with this host's data"),
		needing(grant.Fleet, func(ctx context.Context, in *body[client.Joining]) (client.Done, error) {
			return once(ctx, a, func(ctx context.Context) (client.Done, error) {
				return done(a.Daemon.Join(ctx, in.Body.Token, in.Body.Listen))
			})
		}))
	handle(a, operation("POST /v1/fleet/leave", "leave-fleet", "Hand over this host's instances and its vote, stop its agents and leave"),
		needing(grant.Fleet, func(ctx context.Context, in *body[client.Forcing]) (client.Departure, error) {
			if err := a.requireQuorum(callerOf(ctx)); err != nil {
				return client.Departure{}, err
			}
			alone, err := a.Daemon.Leave(ctx, in.Body.Force)
			return client.Departure{Alone: alone}, err
		}))
	handle(a, operation("POST /v1/fleet/rotate", "rotate-secret", "Give a managed fleet a new secret, and return when the old one is void"),
		needing(grant.Fleet, func(ctx context.Context, _ *struct{}) (client.Done, error) {
			return once(ctx, a, func(ctx context.Context) (client.Done, error) { return done(a.Fleet.Rotate(ctx)) })
		}))
}

func (a *API) fleet(ctx context.Context, c caller, _ *struct{}) (client.Fleet, error) {
	if err := c.Require(grant.Status, grant.Everything); err != nil {
		return client.Fleet{}, err
	}
	member, s := a.Fleet.Membership.Get(), a.Fleet.Standing()
	out := client.Fleet{
		Host: a.Roster.Config().Host, ID: member.Fleet, Store: "embedded", State: string(s.Phase), Reason: s.Reason, Copied: s.Copied, Total: s.Total,
		Kept: a.Daemon.Kept(), Hosts: len(a.Fleet.Others()) + 1, Settled: true, Rotating: a.Fleet.Rotating(),
	}
	for _, h := range a.Fleet.View().Hosts {
		if h.State == fleet.Leaving {
			out.Leaving = append(out.Leaving, h.Name)
		}
	}
	if a.Fleet.Cluster == nil {
		return out, nil
	}
	if out.Store = "external"; member.Replica != nil {
		self, _ := a.Fleet.View().Host(a.Fleet.ID())
		out.Store, out.Settled, out.Votes = "managed", false, self.Voter
	}
	if s.Phase != fleet.Ready && s.Phase != fleet.NoQuorum {
		return out, nil
	}
	ctx, cancel := context.WithTimeout(ctx, votersWait)
	defer cancel()
	if members, _ := a.Fleet.Cluster.Members(ctx); len(members) > 0 { // or else they are not known
		voters, reachable, survives := replica.Tolerance(members)
		out.Voters, out.ReachableVoters, out.Survives = &voters, &reachable, &survives
		out.Settled = out.Settled || a.Fleet.VotersSettled(members)
	}
	return out, nil
}

func (a *API) invite(ctx context.Context, in *body[client.NewInvitation]) (out client.Invitation, err error) {
	life := cmp.Or(time.Duration(in.Body.ExpiresIn), fleet.DefaultInvitation)
	if life > fleet.MaxInvitation {
		return out, fault.Invalid.Errorf("expires_in is over the limit of 7d")
	}
	out.Token, out.ExpiresAt, err = a.Fleet.Invite(ctx, life)
	return out, err
}
