package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/rigd/client"
)

type reservationsInput struct {
	State string `query:"state" enum:"reserved,settled,refunded"`
	Records
}

func (a *API) routeBudgets() {
	reservation := then(wireReservation)
	handle(a, operation("GET /v1/budgets", "budgets", "List the entities' budgets, with what is used of each"), a.budgets)
	handle(a, creating(operation("POST /v1/reservations", "reserve", "Set an amount aside, in every budget that applies or in none")),
		func(ctx context.Context, c caller, in *body[client.Spending]) (client.Reservation, error) {
			s := in.Body
			return reservation(a.Agora.Reserve(ctx, c.Holder, agora.Spending{Entity: cmp.Or(s.Entity, c.Name), Money: agora.Money(s.Money), Task: s.Task, Note: s.Note}))
		})
	handle(a, operation("GET /v1/reservations", "reservations", "List reservations"), func(ctx context.Context, c caller, in *reservationsInput) (client.Reservations, error) {
		list, next, err := a.Agora.Reservations(ctx, c.Holder, in.in(in.State), in.page())
		return client.Reservations{Reservations: convert(list, wireReservation), Paging: client.Paging{NextCursor: next}}, err
	})
	handle(a, operation("POST /v1/reservations/{id}/settle", "settle", "Record what was really spent"),
		func(ctx context.Context, c caller, in *about[client.Settlement]) (client.Reservation, error) {
			return reservation(a.Agora.Settle(ctx, c.Holder, in.ID, in.Body.Amount))
		})
	handle(a, operation("POST /v1/reservations/{id}/refund", "refund", "Give a reservation back; only a person can once it is settled"),
		func(ctx context.Context, c caller, in *byID) (client.Reservation, error) {
			return reservation(a.Agora.Refund(ctx, c.Holder, in.ID))
		})
}

func (a *API) budgets(ctx context.Context, c caller, in *Filter) (out client.Budgets, err error) {
	all, err := a.Agora.Budgets(ctx, c.Holder, in.Entity)
	if err != nil {
		return out, err
	}
	rows := convert(all, func(b agora.Budget) client.Budget {
		return client.Budget{Entity: b.Entity, Unit: b.Unit, Per: b.Per, Limit: b.Limit.Float(), Used: b.Used.Float(), ResetsAt: b.ResetsAt}
	})
	key := func(b client.Budget) string { return b.Entity + " " + b.Unit + " " + b.Per }
	slices.SortFunc(rows, func(a, b client.Budget) int { return cmp.Compare(key(a), key(b)) })
	out.Budgets, out.Paging, err = pageOf(rows, in.Paging, key)
	return out, err
}

func wireReservation(r agora.Reservation) client.Reservation {
	return client.Reservation{
		ID: r.ID, Entity: r.Entity, Money: client.Money{Amount: r.Amount.Float(), Unit: r.Unit}, State: r.State, Task: r.Task, Note: r.Note, Trace: r.Trace, At: r.At,
	}
}
