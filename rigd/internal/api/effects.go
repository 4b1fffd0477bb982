package api

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/rigd/client"
)

type effectsInput struct {
	State     string `query:"state" enum:"intended,done,failed,unknown"`
	Operation string `query:"operation"`
	Records
}

func (a *API) routeEffects() {
	effect := then(wireEffect)
	handle(a, creating(operation("POST /v1/effects", "intend", "Record the intent to make an outside call; make it only after a 201")),
		func(ctx context.Context, c caller, in *body[client.Intent]) (client.Effect, error) {
			i := in.Body
			return effect(a.Agora.Intend(ctx, c.Holder, agora.Intent{
				Entity: cmp.Or(i.Entity, c.Name), Operation: i.Operation, Action: string(i.Action), Within: time.Duration(i.Within), Approval: i.Approval, Reservation: i.Reservation,
			}))
		})
	handle(a, operation("GET /v1/effects", "effects", "List effects"), func(ctx context.Context, c caller, in *effectsInput) (client.Effects, error) {
		list, next, err := a.Agora.Effects(ctx, c.Holder, in.in(in.State), in.Operation, in.page())
		return client.Effects{Effects: convert(list, wireEffect), Paging: client.Paging{NextCursor: next}}, err
	})
	handle(a, operation("GET /v1/effects/{id}", "effect", "Get an effect"), func(ctx context.Context, c caller, in *byID) (client.Effect, error) {
		return effect(a.Agora.Effect(ctx, c.Holder, in.ID))
	})
	handle(a, operation("POST /v1/effects/{id}/receipt", "report", "Record the outcome of one's own intent"),
		func(ctx context.Context, c caller, in *about[client.EffectOutcome]) (client.Effect, error) {
			return effect(a.Agora.Report(ctx, c.Holder, in.ID, outcomeOf(in.Body)))
		})
	handle(a, operation("POST /v1/effects/{id}/settle", "settle-effect", "Say whether an effect that is unknown happened; people only"),
		func(ctx context.Context, c caller, in *about[client.EffectOutcome]) (client.Effect, error) {
			return effect(a.Agora.SettleEffect(ctx, c.Holder, in.ID, outcomeOf(in.Body)))
		})
}

func outcomeOf(o client.EffectOutcome) agora.Outcome {
	return agora.Outcome{State: o.State, Receipt: string(o.Receipt), Reason: o.Reason}
}

func wireEffect(e agora.Effect) client.Effect {
	return client.Effect{
		ID: e.ID, Entity: e.Entity, Operation: e.Operation, State: e.State, Action: raw(e.Action), Digest: e.Digest,
		Receipt: raw(e.Receipt), Reason: e.Reason, Reservation: e.Reservation, Trace: e.Trace, At: e.At,
	}
}
