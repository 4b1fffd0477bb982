package api

import (
	"context"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

type byID struct {
	ID string `path:"id"`
}

type recallInput struct {
	Filter
	Text  string `query:"q" doc:"Any text. Without it, the newest come first."`
	Tier  string `query:"tier"`
	Key   string `query:"key"`
	Stale bool   `query:"stale" doc:"Without quorum, read a local replica."`
}

type usageInput struct {
	Entity string `query:"entity"`
}

func (a *API) routeMemories() {
	remember := creating(operation("POST /v1/memories", "remember", "Store a memory"))
	stored := a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[client.Stored](), true, "")
	remember.Responses = map[string]*huma.Response{"202": {
		Description: "There is no quorum, and the episodic memory is spooled", Content: map[string]*huma.MediaType{"application/json": {Schema: stored}},
	}, "default": {Description: "Error", Content: map[string]*huma.MediaType{
		"application/problem+json": {Schema: a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[huma.ErrorModel](), true, "")},
	}}}
	handle(a, remember, a.remember)
	handle(a, operation("GET /v1/memories/spool", "spool", "List an entity's memories that wait on this host, or were set aside"), a.spool)
	handle(a, operation("GET /v1/memories", "recall", "List or search an entity's memories, best first"), a.recall)
	handle(a, operation("GET /v1/memories/usage", "usage", "Show what each tier holds, beside its budget"), a.usage)
	handle(a, operation("GET /v1/memories/{id}", "memory", "Get a memory"),
		func(ctx context.Context, c caller, in *byID) (client.Memory, error) {
			m, err := a.Loom.Get(ctx, c.Holder, in.ID)
			return wireMemory(m), err
		})
	handle(a, operation("DELETE /v1/memories/{id}", "forget", "Forget a memory"),
		func(ctx context.Context, c caller, in *byID) (client.Done, error) {
			return done(a.Loom.Forget(ctx, c.Holder, in.ID))
		})
}

// whose returns the entity that a request is about, which an entity's token implies.
func (c caller) whose(verb grant.Verb, entity string) (string, error) {
	switch {
	case entity != "":
		return entity, nil
	case c.Role == grant.Entity:
		return c.Name, nil
	case !c.Has(verb, grant.Everything):
		return "", c.Require(verb, grant.Everything)
	}
	return "", fault.Invalid.Errorf("entity is missing; a person's token does not imply one, so name it")
}

func (a *API) remember(ctx context.Context, c caller, in *body[client.NewMemory]) (out client.Stored, err error) {
	m := in.Body
	if m.Entity, err = c.whose(grant.MemoryWrite, m.Entity); err != nil {
		return out, err
	}
	if s := a.Fleet.Standing(); s.Phase == fleet.Refused { // its spool would never drain
		return out, fault.Unavailable.Errorf("the fleet refuses this host: %s", s.Reason)
	}
	out.ID, out.Spooled, err = a.Spool.Write(ctx, c.Holder, loom.Draft{
		Entity: m.Entity, Tier: loom.Tier(m.Tier), Text: m.Text, Key: m.Key, Author: m.Author,
		Conversation: m.Conversation, At: m.At, Tags: m.Tags, Pinned: m.Pinned, Private: m.Private,
	})
	return out, err
}

func (a *API) recall(ctx context.Context, c caller, in *recallInput) (client.Memories, error) {
	entity, err := c.whose(grant.MemoryRead, in.Entity)
	if err != nil {
		return client.Memories{}, err
	}
	stale := func() bool { return false }
	if in.Stale {
		ctx, stale = store.AllowStale(ctx)
	}
	found, next, err := a.Loom.Recall(ctx, c.Holder, loom.Query{Entity: entity, Text: in.Text, Tier: loom.Tier(in.Tier), Key: in.Key, Page: in.page()})
	return client.Memories{Memories: convert(found, wireMemory), Paging: client.Paging{NextCursor: next}, Freshness: client.Freshness{Stale: stale()}}, err
}

func (a *API) spool(ctx context.Context, c caller, in *Filter) (client.Spool, error) {
	entity, err := c.whose(grant.MemoryRead, in.Entity)
	if err != nil {
		return client.Spool{}, err
	}
	entries, next, err := a.Spool.List(ctx, c.Holder, entity, in.page())
	return client.Spool{Paging: client.Paging{NextCursor: next}, Memories: convert(entries, func(e loom.Spooled) client.SpooledMemory {
		return client.SpooledMemory{Memory: wireMemory(e.Memory), Refusal: e.Refusal}
	})}, err
}

func (a *API) usage(ctx context.Context, c caller, in *usageInput) (client.Usage, error) {
	entity, err := c.whose(grant.MemoryRead, in.Entity)
	if err != nil {
		return client.Usage{}, err
	}
	all, err := a.Loom.Usage(ctx, c.Holder, entity)
	out := client.Usage{Entity: entity, Tiers: map[string]client.TierUsage{}}
	for _, u := range all {
		tier := client.TierUsage{
			Bytes: u.Bytes, Count: u.Count, PinnedBytes: u.PinnedBytes, PinnedCount: u.PinnedCount, Evicted: u.Evicted,
			MaxBytes: int64(u.Budget.MaxBytes), MaxCount: int64(u.Budget.MaxCount),
		}
		if u.Budget.MaxAge > 0 {
			tier.MaxAge = new(client.Duration(u.Budget.MaxAge))
		}
		out.Tiers[string(u.Tier)] = tier
	}
	return out, err
}

func wireMemory(m loom.Memory) client.Memory {
	return client.Memory{ID: m.ID, Actor: m.Actor, Run: m.Run, CreatedAt: m.CreatedAt, NewMemory: client.NewMemory{
		Entity: m.Entity, Tier: string(m.Tier), Text: m.Text, Key: m.Key, Author: m.Author,
		Conversation: m.Conversation, At: m.At, Tags: m.Tags, Pinned: m.Pinned, Private: m.Private,
	}}
}
