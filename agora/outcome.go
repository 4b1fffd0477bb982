package agora

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// Outcome is what is known of an effect.
type Outcome struct {
	State   string
	Receipt string // JSON
	Reason  string

	settleTime time.Duration // of one that is unknown, if not the usual
}

func (o Outcome) check(states ...string) error {
	if !slices.Contains(states, o.State) {
		return fault.Invalid.Errorf("%.40q is not an outcome here; use one of %v", o.State, states)
	}
	return cmp.Or(ident.CheckText("receipt", o.Receipt, maxEffectText), checkReason(o.Reason))
}

// Report records the outcome for the caller that recorded the intent. Once an effect is unknown, or has been taken
// as failed, its entity can still say that it is done, since that allows no repeat, but not that it failed.
func (a *Agora) Report(ctx context.Context, caller grant.Holder, id string, o Outcome) (Effect, error) {
	from := store.SQL(`(holder = ? AND due_at > ? OR ?)`, holderOf(ctx, caller), a.now(), o.State == EffectDone)
	return a.conclude(ctx, caller, id, o, from, false, o.check(EffectDone, EffectFailed, EffectUnknown))
}

// SettleEffect records what a person has found out about an effect that is unknown, or was wrongly taken as failed.
func (a *Agora) SettleEffect(ctx context.Context, caller grant.Holder, id string, o Outcome) (Effect, error) {
	o.Reason = cmp.Or(o.Reason, "settled by "+caller.Name)
	return a.conclude(ctx, caller, id, o, store.SQL(`state != 'intended'`), true, cmp.Or(caller.Require(grant.Approve, grant.Everything), o.check(EffectDone, EffectFailed)))
}

func (a *Agora) conclude(ctx context.Context, caller grant.Holder, id string, o Outcome, from store.Statement, tell bool, refusal error) (Effect, error) {
	if refusal != nil {
		return Effect{}, refusal
	}
	e, err := a.Effect(ctx, caller, id)
	if err != nil {
		return Effect{}, err
	}
	err = a.change(ctx, func() ([]store.Statement, error) { return a.concluding(ctx, e, o, from, tell), nil })
	if tell || o.State == EffectUnknown {
		a.announce(Hint{Inboxes: []string{e.Entity}, Subjects: []string{duties}})
	}
	e, lookErr := a.Effect(ctx, caller, id)
	if store.Tripped(err, "open") && lookErr == nil {
		err = fault.Conflict.Errorf("effect %s is %s; only its own run, in time, can report that it failed, and a person can settle it once it is unknown", id, e.State)
	}
	return e, cmp.Or(err, lookErr)
}

// concluding returns the statements that give an effect an outcome, and close its reservation to match. If tell is set, its entity gets mail.
func (a *Agora) concluding(ctx context.Context, e Effect, o Outcome, from store.Statement, tell bool) []store.Statement {
	ctx, now := within(ctx, e.Trace), a.now()
	closed, due, news := now, time.Time{}, fmt.Sprintf("operation %q is %s", e.Operation, o.State)
	if o.State == EffectUnknown {
		closed, due = due, now.Add(cmp.Or(o.settleTime, settleTime))
	}
	if o.Reason != "" {
		news += ": " + o.Reason
	}
	statements := append([]store.Statement{
		store.SQL(`UPDATE effects SET state = ?, receipt = ?, reason = ?, bytes = octet_length(action) + ?, closed_at = ?, due_at = ?, holder = NULL
			WHERE id = ? AND (closed_at IS NULL OR state = 'failed' AND ?) AND`, o.State, orNull(o.Receipt), orNull(o.Reason), len(o.Receipt), closed, due, e.ID, o.State == EffectDone).Join(from),
		store.Changed("open"),
	}, record(ctx, event.Type("effect."+o.State), e.Entity, note{ID: e.ID, Name: e.Operation, Reason: news}, ledger.Digest([]string{e.Digest, o.Receipt}))...)
	switch {
	case e.Reservation == "":
	case o.State == EffectDone:
		statements = append(statements, a.closing(ctx, e.Reservation, settled, &e.amount)...)
	case o.State == EffectFailed:
		statements = append(statements, a.closing(ctx, e.Reservation, refunded, new(unit.Amount))...)
	}
	if spec, _ := a.host.Spec(e.Entity); tell && !spec.IsNative() { // whose work is parked, and goes on by itself
		statements = append(statements, a.notify(ctx, e.Entity, "effect", e.ID, link{e.Trace, e.hops + 1}, "Effect "+e.ID+": "+news+".")...)
	}
	return statements
}

// lapseIntents makes unknown the effects whose runs ended, or whose time ran out, before a receipt came.
func (a *Agora) lapseIntents(ctx context.Context, now time.Time) error {
	type lapsed struct {
		Effect
		runEnded bool
	}
	late, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT id, entity, operation, digest, trace, due_at = 0 FROM effects WHERE`).
		Join(first("effects", intended, "due_at", now)), func(e *lapsed) []any { return []any{&e.ID, &e.Entity, &e.Operation, &e.Digest, &e.Trace, &e.runEnded} })
	var statements []store.Statement
	for _, e := range late {
		o := Outcome{State: EffectUnknown, Reason: "its run ended before a receipt came"}
		if !e.runEnded { // so its caller may still be in the middle of the call
			o.Reason, o.settleTime = "its time ran out before a receipt came", defaultIntentLife
		}
		statements = append(statements, a.concluding(ctx, e.Effect, o, store.SQL(intended), false)...)
	}
	defer a.announce(Hint{Subjects: []string{duties}})
	if err = cmp.Or(err, a.store.Commit(ctx, statements...)); store.Tripped(err, "open") {
		return nil // a receipt, or another host, was first
	}
	return err
}
