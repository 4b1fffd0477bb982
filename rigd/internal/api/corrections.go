package api

import (
	"cmp"
	"context"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/client"
)

type correctionInput struct {
	ID   string `path:"id"`
	Body client.Correction
}

type historyInput struct {
	ID string `path:"id"`
	Paging
}

func (a *API) routeCorrections() {
	handle(a, creating(operation("POST /v1/memories/{id}/correct", "correct", "Supersede a memory, if it is still current")),
		func(ctx context.Context, c caller, in *correctionInput) (client.Stored, error) {
			stored, err := a.Loom.Correct(ctx, c.Holder, in.ID, loom.Correction(in.Body))
			return client.Stored(stored), err
		})
	handle(a, operation("GET /v1/memories/{id}/history", "history", "List the versions of a memory, newest first"),
		func(ctx context.Context, c caller, in *historyInput) (client.Memories, error) {
			versions, next, err := a.Loom.History(ctx, c.Holder, in.ID, in.page())
			return client.Memories{Memories: convert(versions, wireMemory), Paging: client.Paging{NextCursor: next}}, err
		})
	for verdict, summary := range map[string]string{"accept": "Make a proposed fact current", "reject": "Turn a proposed fact down"} {
		handle(a, operation("POST /v1/memories/{id}/"+verdict, verdict, summary+"; people only"),
			func(ctx context.Context, c caller, in *byID) (client.Done, error) {
				return done(a.Loom.Review(ctx, c.Holder, in.ID, verdict == "accept"))
			})
	}
	handle(a, operation("DELETE /v1/memories/{id}", "forget", "Forget a memory, with its history and what was derived from it"),
		func(ctx context.Context, c caller, in *byID) (client.Removal, error) {
			removed, err := a.Spool.Forget(ctx, c.Holder, in.ID)
			return client.Removal(removed), err
		})
	handle(a, operation("POST /v1/memories/undo", "undo", "Remove all that a run wrote, and bring back what that superseded"),
		func(ctx context.Context, c caller, in *body[client.Undoing]) (client.Removal, error) {
			return a.purging(ctx)(a.Loom.Undo(ctx, c.Holder, in.Body.Run, in.Body.DryRun))
		})
	handle(a, operation("POST /v1/memories/erase", "erase", "Remove every memory of an entity or a space"),
		func(ctx context.Context, c caller, in *body[client.Erasure]) (client.Removal, error) {
			if in.Body.Entity == "" {
				return client.Removal{}, fault.Invalid.Errorf("entity is empty; to erase one, even its own token has to name it")
			}
			return a.purging(ctx)(a.Loom.Erase(ctx, c.Holder, in.Body.Entity))
		})
}

// purging has a removal reach this host's spool at once. Other hosts see to theirs within minutes.
func (a *API) purging(ctx context.Context) func(loom.Removal, error) (client.Removal, error) {
	return func(r loom.Removal, err error) (client.Removal, error) {
		return client.Removal(r), cmp.Or(err, a.Spool.Purge(ctx))
	}
}
