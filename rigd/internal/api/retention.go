package api

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/client"
)

type trialInput struct {
	Whose
	Tier     string `query:"tier" doc:"A tier, or history. Default: the whole entity."`
	Store    bool   `query:"store" doc:"The whole store, in place of an entity."`
	MaxBytes int64  `query:"max_bytes" minimum:"1" maximum:"1000000000000000"`
	MaxCount int    `query:"max_count" minimum:"1" maximum:"1000000000"`
	MaxAge   string `query:"max_age" doc:"As in 30d."`
	Limit    int    `query:"limit" minimum:"1" maximum:"1000" doc:"Of the memories listed. Default: 100."`
}

func (a *API) routeRetention() {
	handle(a, operation("GET /v1/memories/usage", "usage", "Show what each tier holds, beside its budget"), a.usage)
	handle(a, operation("GET /v1/memories/dry-run", "dry-run", "Show what a smaller budget would remove"), a.dryRun)
	handle(a, operation("POST /v1/memories/consolidate", "consolidate", "Condense some episodes now"), a.consolidate)
}

func (a *API) usage(ctx context.Context, c caller, in *Whose) (client.Usage, error) {
	entity, err := c.whose(grant.MemoryRead, in.Entity)
	if err != nil {
		return client.Usage{}, err
	}
	held, err := a.Loom.Usage(ctx, c.Holder, entity)
	out := client.Usage{Entity: entity, Tiers: map[string]client.TierUsage{}, Total: wireTotal(held.Total), Store: wireTotal(held.Store)}
	for _, u := range held.Shelves {
		usage := client.TierUsage{
			Bytes: u.Bytes, Count: u.Count, PinnedBytes: u.PinnedBytes, PinnedCount: u.PinnedCount, Evicted: u.Evicted,
			MaxBytes: int64(u.Budget.MaxBytes), MaxCount: int64(u.Budget.MaxCount),
		}
		if u.Budget.MaxAge > 0 {
			usage.MaxAge = new(client.Duration(u.Budget.MaxAge))
		}
		switch u.Shelf {
		case loom.History:
			out.History = usage
		case loom.Proposals:
			out.Proposed = usage
		case loom.Backlog:
			out.Backlog = usage
		default:
			out.Tiers[string(u.Shelf)] = usage
		}
	}
	return out, err
}

func wireTotal(t loom.Total) client.Total {
	if t.MaxBytes == 0 {
		return client.Total{Bytes: t.Bytes}
	}
	return client.Total{Bytes: t.Bytes, MaxBytes: &t.MaxBytes}
}

func (a *API) dryRun(ctx context.Context, c caller, in *trialInput) (out client.Outcome, err error) {
	age, err := unit.ParseDuration(cmp.Or(in.MaxAge, "0"))
	if err != nil {
		return out, fault.Invalid.Errorf("max_age: %w", err)
	}
	t := loom.Trial{Shelf: loom.Shelf(in.Tier), Limit: in.Limit, Budget: configs.Budget{
		MaxBytes: configs.Bytes(in.MaxBytes), MaxCount: in.MaxCount, MaxAge: configs.Duration(age),
	}}
	if !in.Store {
		t.Entity, err = c.whose(grant.MemoryRead, in.Entity)
	} else if in.Entity != "" {
		err = fault.Invalid.Errorf("the budget is for the whole store or for an entity; give one of the two")
	}
	if err != nil {
		return out, err
	}
	losses, first, err := a.Loom.DryRun(ctx, c.Holder, t)
	return client.Outcome{Memories: convert(first, wireMemory), Losses: convert(losses, func(l loom.Loss) client.Loss {
		return client.Loss{Entity: l.Entity, Tier: string(l.Shelf), Count: l.Count, Bytes: l.Bytes}
	})}, err
}

func (a *API) consolidate(ctx context.Context, c caller, in *body[client.Consolidation]) (client.Consolidated, error) {
	entity, err := c.whose(grant.MemoryWrite, in.Body.Entity)
	if err != nil {
		return client.Consolidated{}, err
	}
	if steward, other := a.Fleet.OtherSteward(); other && !c.forwarded {
		return forward(ctx, a, steward, func(ctx context.Context, rig *client.Client) (client.Consolidated, error) {
			return rig.Consolidate(ctx, in.Body)
		})
	}
	var before time.Time
	if in.Body.OlderThan != nil {
		before = time.Now().Add(-time.Duration(*in.Body.OlderThan))
	}
	return once(ctx, a, func(ctx context.Context) (client.Consolidated, error) {
		done, err := a.Loom.Consolidate(ctx, c.Holder, entity, before)
		return client.Consolidated(done), err
	})
}
