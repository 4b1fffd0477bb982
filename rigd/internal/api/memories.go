package api

import (
	"context"
	"reflect"
	"time"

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

// Whose names a memory. It is exported because huma reads only exported fields.
type Whose struct {
	Entity string `query:"entity" doc:"An entity, or space:NAME. An entity's token implies it."`
}

type recallInput struct {
	Whose
	Paging
	Text         string    `query:"q" doc:"Any text. Without it, they come by time."`
	Tier         string    `query:"tier"`
	Key          string    `query:"key"`
	Conversation string    `query:"conversation"`
	Author       string    `query:"author" doc:"Or the actor, of a memory that names no author."`
	Tag          string    `query:"tag"`
	Run          string    `query:"run"`
	Source       string    `query:"source" doc:"Only those that cite it."`
	Since        time.Time `query:"since" doc:"Only what happened at or after it."`
	Until        time.Time `query:"until" doc:"Only what happened before it."`
	AsOf         time.Time `query:"as_of" doc:"What was current then."`
	Proposed     bool      `query:"proposed" doc:"The facts that wait for review, in place of what is current."`
	Order        string    `query:"order" enum:"newest,oldest" doc:"Which come first, without q. Default: newest."`
	Own          bool      `query:"own" doc:"Leave out the entity's spaces, which a search by q takes in."`
	Explain      bool      `query:"explain" doc:"Account for each score."`
	Peek         bool      `query:"peek" doc:"Do not count this as a use."`
	Stale        bool      `query:"stale" doc:"Without quorum, read a local replica."`
}

type contextInput struct {
	Whose
	Text     string `query:"q" doc:"What the prompt is about. Without it, the latest episodes are recalled."`
	MaxBytes int    `query:"max_bytes" minimum:"256" maximum:"1048576" doc:"Default: 16384."`
	Peek     bool   `query:"peek" doc:"Do not count this as a use."`
}

func (a *API) routeMemories() {
	remember := creating(operation("POST /v1/memories", "remember", "Store a memory"))
	remember.Responses = map[string]*huma.Response{
		"202":     {Description: "There is no quorum, and the episodic memory is spooled", Content: content[client.Stored](a, "application/json")},
		"default": {Description: "Error", Content: content[huma.ErrorModel](a, "application/problem+json")},
	}
	handle(a, remember, a.remember)
	handle(a, operation("GET /v1/memories/spool", "spool", "List an entity's memories that wait on this host, or were set aside"), a.spool)
	handle(a, operation("GET /v1/memories", "recall", "List or search an entity's memories, best first"), a.recall)
	handle(a, operation("GET /v1/memories/context", "context", "Get the text to put in a prompt"), a.context)
	handle(a, operation("GET /v1/memories/{id}", "memory", "Get a memory, current or not"),
		func(ctx context.Context, c caller, in *byID) (client.Memory, error) {
			m, err := a.Loom.Get(ctx, c.Holder, in.ID)
			return wireMemory(m), err
		})
	a.routeCorrections()
	a.routeRetention()
	a.routeTransfer()
}

// content describes a body that huma cannot work out from a handler.
func content[T any](a *API, mediaType string) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")}}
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
	d := draftOf(in.Body)
	if d.Entity, err = c.whose(grant.MemoryWrite, d.Entity); err != nil {
		return out, err
	}
	if s := a.Fleet.Standing(); s.Phase == fleet.Refused { // its spool would never drain
		return out, fault.Unavailable.Errorf("the fleet refuses this host: %s", s.Reason)
	}
	stored, err := a.Spool.Write(ctx, c.Holder, d)
	return client.Stored(stored), err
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
	q := loom.Query{Entity: entity, Text: in.Text, Own: in.Own, Explain: in.Explain, Peek: in.Peek, Page: in.page(), Filter: loom.Filter{
		Tier: loom.Tier(in.Tier), Key: in.Key, Conversation: in.Conversation, Author: in.Author, Tag: in.Tag, Run: in.Run, Source: in.Source,
		Since: in.Since, Until: in.Until, AsOf: in.AsOf, Proposed: in.Proposed,
	}}
	q.Page.Newest = in.Order != "oldest"
	found, err := a.Loom.Recall(ctx, c.Holder, q)
	return client.Memories{
		Memories: convert(found.Hits, wireHit), Method: client.Method(found.Method),
		Paging: client.Paging{NextCursor: found.Next}, Freshness: client.Freshness{Stale: stale()},
	}, err
}

func (a *API) context(ctx context.Context, c caller, in *contextInput) (client.Context, error) {
	entity, err := c.whose(grant.MemoryRead, in.Entity)
	if err != nil {
		return client.Context{}, err
	}
	made, err := a.Loom.Context(ctx, c.Holder, loom.ContextQuery{Entity: entity, Text: in.Text, MaxBytes: in.MaxBytes, Peek: in.Peek})
	return client.Context{Text: made.Text, Included: made.Included, Omitted: made.Omitted, Method: client.Method(made.Method)}, err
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

func draftOf(m client.NewMemory) loom.Draft {
	return loom.Draft{
		Entity: m.Entity, Tier: loom.Tier(m.Tier), Text: m.Text, Key: m.Key, Author: m.Author, Conversation: m.Conversation, At: m.At,
		Tags: m.Tags, Sources: m.Sources, Importance: m.Importance, Confidence: m.Confidence, Pinned: m.Pinned, Private: m.Private, Expect: m.Expect,
	}
}

func wireMemory(m loom.Memory) client.Memory {
	return client.Memory{
		ID: m.ID, Actor: m.Actor, Run: m.Run, CreatedAt: m.CreatedAt, State: string(m.State), CurrentFrom: m.CurrentFrom, CurrentUntil: m.CurrentUntil,
		Supersedes: m.Supersedes, FirstVersion: m.FirstVersion, Uses: m.Uses, UsedAt: m.UsedAt, Condensed: m.Condensed,
		NewMemory: client.NewMemory{
			Entity: m.Entity, Tier: string(m.Tier), Text: m.Text, Key: m.Key, Author: m.Author, Conversation: m.Conversation, At: m.At,
			Tags: m.Tags, Sources: m.Sources, Importance: m.Importance, Confidence: m.Confidence, Pinned: m.Pinned, Private: m.Private,
		},
	}
}

func wireHit(h loom.Hit) client.Memory {
	m, signal := wireMemory(h.Memory), func(s loom.Signal) client.Signal { return client.Signal(s) }
	if m.Score = h.Score; h.Parts != nil {
		m.Explanation = &client.Explanation{Parts: convert(h.Parts, signal), Factors: convert(h.Factors, signal)}
	}
	return m
}
