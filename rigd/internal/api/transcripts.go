package api

import (
	"cmp"
	"context"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
)

type transcriptInput struct {
	ID string `path:"id"`
	Paging
}

func (a *API) routeTranscripts() {
	handle(a, operation("GET /v1/transcripts", "transcripts", "List an entity's transcripts, newest first"),
		func(ctx context.Context, c caller, in *Filter) (client.Transcripts, error) {
			list, next, err := a.Agora.Transcripts(ctx, c.Holder, cmp.Or(in.Entity, c.Name), store.Page{Cursor: in.Cursor, Limit: in.Limit, Newest: true})
			return client.Transcripts{
				Transcripts: convert(list, func(t agora.Transcript) client.TranscriptHead { return client.TranscriptHead(t) }), Paging: client.Paging{NextCursor: next},
			}, err
		})
	handle(a, operation("GET /v1/transcripts/{id}", "transcript", "Get the steps of the work on a message or a task"),
		func(ctx context.Context, c caller, in *transcriptInput) (client.Transcript, error) {
			entity, list, next, err := a.Agora.Steps(ctx, c.Holder, in.ID, in.page())
			return client.Transcript{ID: in.ID, Entity: entity, Steps: convert(list, wireStep), Paging: client.Paging{NextCursor: next}}, err
		})
	handle(a, creating(operation("POST /v1/transcripts/{id}", "record", "Add a step to the transcript of a message or a task that the caller holds")),
		func(ctx context.Context, c caller, in *about[client.NewStep]) (client.Done, error) {
			return done(a.Agora.Record(ctx, c.Holder, in.ID, agora.Step{Number: in.Body.Number, Key: in.Body.Key, Data: string(in.Body.Data)}))
		})
}

func wireStep(c agora.Step) client.Step {
	return client.Step{NewStep: client.NewStep{Number: c.Number, Key: c.Key, Data: raw(c.Data)}, Run: c.Run, At: c.At}
}
