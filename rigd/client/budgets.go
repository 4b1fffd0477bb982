package client

import (
	"context"
	"time"
)

// Money is an amount of any unit.
type Money struct {
	Amount float64 `json:"amount" doc:"With up to six decimals."`
	Unit   string  `json:"unit"`
}

// Spending asks for a reservation.
type Spending struct {
	Entity string `json:"entity,omitempty" doc:"An entity's token implies it."`
	Money
	Task string `json:"task,omitempty" doc:"Whose budget is charged too. Default: the task that the caller claimed last."`
	Note string `json:"note,omitempty"`
}

// Reservation is an amount that is set aside, or was spent.
type Reservation struct {
	ID     string `json:"id"`
	Entity string `json:"entity"`
	Money
	State string    `json:"state" enum:"reserved,settled,refunded"`
	Task  string    `json:"task,omitempty"`
	Note  string    `json:"note,omitempty"`
	Trace string    `json:"trace"`
	At    time.Time `json:"at"`
}

// Reservations is a page of reservations.
type Reservations struct {
	Reservations []Reservation `json:"reservations"`
	Paging
}

// Settlement is what was really spent.
type Settlement struct {
	Amount *float64 `json:"amount,omitempty" doc:"Default: all that was reserved. More than that has to fit the budgets."`
}

// Budget is one of an entity's budgets in its present period.
type Budget struct {
	Entity   string    `json:"entity"`
	Unit     string    `json:"unit"`
	Per      string    `json:"per,omitempty"`
	Limit    float64   `json:"limit"`
	Used     float64   `json:"used" doc:"Reserved, spent, or in escrow for workflows."`
	ResetsAt time.Time `json:"resets_at,omitzero"`
}

// Budgets is a page of budgets.
type Budgets struct {
	Budgets []Budget `json:"budgets"`
	Paging
}

// Reserve sets an amount aside in every budget that applies, or gets 409.
func (c *Client) Reserve(ctx context.Context, s Spending) (Reservation, error) {
	return call[Reservation](ctx, c, post(s, "reservations"))
}

// Settle records what was really spent, and frees the rest.
func (c *Client) Settle(ctx context.Context, id string, s Settlement) (Reservation, error) {
	return call[Reservation](ctx, c, post(s, "reservations", id, "settle"))
}

// Refund gives a reservation back. Only a person can refund one that was settled.
func (c *Client) Refund(ctx context.Context, id string) (Reservation, error) {
	return call[Reservation](ctx, c, post(nil, "reservations", id, "refund"))
}

// Reservations lists those that the caller may see.
func (c *Client) Reservations(ctx context.Context, q RecordQuery) (Reservations, error) {
	return call[Reservations](ctx, c, get(q.query(), "reservations"))
}

// Budgets lists those of one entity, or of all that the caller may see.
func (c *Client) Budgets(ctx context.Context, entity string, page Page) (Budgets, error) {
	return call[Budgets](ctx, c, get(page.query().with("entity", entity), "budgets"))
}
