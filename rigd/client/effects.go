package client

import (
	"context"
	"encoding/json"
	"time"
)

// Intent announces a call that changes something outside Rig.
type Intent struct {
	Entity      string          `json:"entity,omitempty" doc:"An entity's token implies it."`
	Operation   string          `json:"operation" doc:"The same for every attempt at the same thing. Give it to the other side too."`
	Action      json.RawMessage `json:"action,omitempty" doc:"Any JSON object."`
	Within      Duration        `json:"within,omitempty" doc:"Without a receipt by then, it is unknown. Default: 10m."`
	Approval    string          `json:"approval,omitempty" doc:"The id of one to redeem in the same step."`
	Reservation string          `json:"reservation,omitempty" doc:"The id of one to settle if it is done, and refund if it fails."`
}

// Effect is one attempt at an outside call.
type Effect struct {
	ID          string          `json:"id"`
	Entity      string          `json:"entity"`
	Operation   string          `json:"operation"`
	State       string          `json:"state" enum:"intended,done,failed,unknown"`
	Action      json.RawMessage `json:"action"`
	Digest      string          `json:"digest"`
	Receipt     json.RawMessage `json:"receipt,omitempty"`
	Reason      string          `json:"reason,omitempty"`
	Reservation string          `json:"reservation,omitempty"`
	Trace       string          `json:"trace"`
	At          time.Time       `json:"at"`
}

// Effects is a page of effects.
type Effects struct {
	Effects []Effect `json:"effects"`
	Paging
}

// EffectOutcome is what is known of an effect.
type EffectOutcome struct {
	State   string          `json:"state" enum:"done,failed,unknown" doc:"failed means that it did not happen and never will. After a timeout, say unknown."`
	Receipt json.RawMessage `json:"receipt,omitempty" doc:"Any JSON, such as the other side's answer."`
	Reason  string          `json:"reason,omitempty"`
}

// Intend records an intent. Make the call only if it succeeds: it gets 409 while an
// earlier attempt at the operation is under way, is done or is unknown.
func (c *Client) Intend(ctx context.Context, in Intent) (Effect, error) {
	return call[Effect](ctx, c, post(in, "effects"))
}

// Report records the outcome of the caller's own intent.
func (c *Client) Report(ctx context.Context, id string, o EffectOutcome) (Effect, error) {
	return call[Effect](ctx, c, post(o, "effects", id, "receipt"))
}

// SettleEffect says whether an effect that is unknown happened. Only a person can.
func (c *Client) SettleEffect(ctx context.Context, id string, o EffectOutcome) (Effect, error) {
	return call[Effect](ctx, c, post(o, "effects", id, "settle"))
}

// Effect returns one effect.
func (c *Client) Effect(ctx context.Context, id string) (Effect, error) {
	return call[Effect](ctx, c, get(nil, "effects", id))
}

// Effects lists those that the caller may see, of one operation or of all.
func (c *Client) Effects(ctx context.Context, q RecordQuery, operation string) (Effects, error) {
	return call[Effects](ctx, c, get(q.query().with("operation", operation), "effects"))
}
