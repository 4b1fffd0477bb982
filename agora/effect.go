package agora

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

const (
	defaultIntentLife = 10 * time.Minute
	maxEffectText     = 64 << 10 // of an action, which has to fit a variable of the environment, and of a receipt
	// settleTime lets a call that was under way reach the other side before that is asked about it.
	settleTime = time.Second

	intended = `state = 'intended' AND closed_at IS NULL`
)

// The outcomes of an effect.
const (
	EffectDone    = "done"
	EffectFailed  = "failed" // it did not happen, and never will
	EffectUnknown = "unknown"
)

// Effect is one attempt at a call that changes something outside Rig.
type Effect struct {
	ID, Entity, Operation string
	State                 string // intended, or an outcome
	Action, Receipt       string // JSON
	Digest, Reason        string
	Reservation           string
	Trace                 string
	At                    time.Time

	amount      unit.Amount // that was reserved
	holder      string
	hops, tries int
}

const effectColumns = `id, entity, operation, state, digest, reason, reservation, trace, at, amount, holder, hops, tries, receipt, action`

func (e *Effect) columns() []any {
	return []any{&e.ID, &e.Entity, &e.Operation, &e.State, &e.Digest, &e.Reason, &e.Reservation, &e.Trace, &e.At, &e.amount, &e.holder, &e.hops, &e.tries, &e.Receipt, &e.Action}
}

// Intent announces an outside call.
type Intent struct {
	Entity      string
	Operation   string        // the same for every attempt at the same thing
	Action      string        // JSON
	Within      time.Duration // after which, without a receipt, its outcome is unknown
	Approval    string        // to redeem in the same step
	Reservation string        // to settle if it is done, and refund if it fails
}

// Intend records an intent. The caller may make the call only if this succeeds, which it does unless an
// earlier attempt at the operation is under way, is done or is unknown.
func (a *Agora) Intend(ctx context.Context, caller grant.Holder, in Intent) (Effect, error) {
	r, holder := redemption{charge: Reservation{State: reserved}}, holderOf(ctx, caller)
	id, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
		act, permission, err := a.permit(ctx, caller, &in, &r)
		if err != nil {
			return "", nil, err
		}
		id, now, next := ident.New(), a.now(), a.nextLink(ctx, work{})
		return id, slices.Concat([]store.Statement{
			store.SQL(`DELETE FROM effects WHERE entity = ? AND operation = ? AND state = 'failed'`, in.Entity, in.Operation),
			store.Guard("new", `NOT EXISTS (SELECT 1 FROM effects WHERE entity = ? AND operation = ?)`, in.Entity, in.Operation),
			store.Guard("few", `(SELECT count(*) FROM effects WHERE entity = ? AND closed_at IS NULL) < ?`, in.Entity, maxUnsettled),
		}, permission, []store.Statement{
			store.SQL(`INSERT INTO effects (id, entity, operation, state, digest, trace, hops, holder, lease, reservation, at, due_at, bytes, action, amount)
				VALUES (?, ?, ?, 'intended', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT amount FROM reservations WHERE id = ?))`, id, in.Entity, in.Operation, act.digest, next.trace, next.hops, holder,
				orNull(visitOf(ctx).lease), orNull(in.Reservation), now, now.Add(cmp.Or(in.Within, defaultIntentLife)), len(act.text), act.text, in.Reservation),
		}, record(ctx, event.EffectIntended, in.Entity, note{ID: id, Name: in.Operation}, act.digest)), nil
	})
	if err != nil && !store.Tripped(err, "new") {
		r.Entity = in.Entity
		return Effect{}, a.redemptionRefusal(ctx, r, refusals{
			"few":      fault.Busy.Errorf("%s has %d effects without an outcome, which is the limit; settle some", in.Entity, maxUnsettled),
			"reserved": fault.Conflict.Errorf("%s has no open reservation %q that is free for this effect, and covers its amount", in.Entity, in.Reservation),
		}.of(err))
	}
	// A replay is refused too, unless the intent is still the caller's: to a later run, success would mean "go ahead".
	e, lookErr := a.effect(ctx, store.SQL(`entity = ? AND operation = ?`, in.Entity, in.Operation))
	if lookErr == nil && (err != nil || e.ID != id || e.holder != holder) {
		return Effect{}, e.refusal()
	}
	return e, lookErr
}

// permit checks an intent, and returns the statements that show that the entity may go ahead.
func (a *Agora) permit(ctx context.Context, caller grant.Holder, in *Intent, r *redemption) (act action, statements []store.Statement, err error) {
	spec, err := a.acting(caller, in.Entity)
	act, actErr := parseAction(cmp.Or(in.Action, "{}"))
	err = cmp.Or(err, actErr, checkGiven("operation", in.Operation, maxLabel), ident.CheckText("action", act.text, maxEffectText),
		ident.CheckText("reservation", in.Reservation, maxID), checkSpan("within", in.Within, minTerm, maxTerm))
	if err != nil {
		return act, nil, err
	}
	// An earlier attempt says more than that its approval is used up.
	if e, err := a.effect(ctx, store.SQL(`entity = ? AND operation = ? AND state != 'failed'`, in.Entity, in.Operation)); fault.KindOf(err) != fault.NotFound {
		return act, nil, cmp.Or(err, e.refusal())
	}
	switch decision, why := decide(spec.Policy, act); {
	case in.Approval != "" && (in.Reservation != "" || act.kind == planType):
		return act, nil, fault.Invalid.Errorf("an approval brings its own reservation, and cannot be that of a file plan")
	case in.Approval != "":
		if statements, err = a.redeem(ctx, caller, in.Approval, act, r); err == nil && r.Entity != in.Entity {
			err = fault.Conflict.Errorf("approval %s is for %s, not %s", in.Approval, r.Entity, in.Entity)
		}
		in.Reservation = r.charge.ID
		return act, statements, err
	case decision == configs.Deny:
		return act, nil, fault.Denied.Errorf("%s may not do this: %s", in.Entity, why)
	case decision == configs.Ask && (act.kind != "" || act.cost != nil): // one with neither is only a record
		return act, nil, fault.Denied.Errorf("%s needs a person's approval, by the policy of %s (%s); propose it, and give the approval's id here", act, in.Entity, why)
	case in.Reservation != "":
		statements = []store.Statement{covers(in.Reservation, in.Entity, act.cost)}
	case act.cost != nil:
		r.charge.Task, r.charge.Note = visitOf(ctx).task(), "effect"
		statements, err = a.charge(ctx, &spec, *act.cost, &r.charge)
		in.Reservation = r.charge.ID
	}
	return act, append(mayAct(&spec), statements...), cmp.Or(a.checkHalt(in.Entity), err)
}

// covers guards that a reservation is open, belongs to no other effect, and is enough for a cost if there is one.
func covers(reservation, entity string, cost *Money) store.Statement {
	amount, name, _ := cmp.Or(cost, new(Money)).exact() // none is an amount of zero, in any unit
	return store.Guard("reserved", `EXISTS (SELECT 1 FROM reservations WHERE id = ? AND entity = ? AND state = 'reserved' AND amount >= ? AND ? IN ('', unit))
		AND NOT EXISTS (SELECT 1 FROM effects WHERE entity = ? AND closed_at IS NULL AND reservation = ?)`, reservation, entity, amount, name, entity, reservation)
}

// refusal says why the operation cannot be attempted now.
func (e Effect) refusal() error {
	why := map[string]string{
		"intended":    "is under way; do not make the call again",
		EffectDone:    "is done; do not repeat it",
		EffectFailed:  "has failed; record a new intent, with a new key",
		EffectUnknown: `may or may not have happened; it cannot be repeated until the entity's reconcile command or "rigctl effects settle" has settled it`,
	}[e.State]
	return fault.Conflict.Errorf("operation %q (effect %s) %s", e.Operation, e.ID, why)
}

func (a *Agora) effect(ctx context.Context, where store.Statement) (Effect, error) {
	e, found, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+effectColumns+` FROM effects WHERE`).Join(where), (*Effect).columns)
	if err == nil && !found {
		err = fault.NotFound.Errorf("there is no such effect; one that failed gives way to the next attempt")
	}
	return e, err
}

// Effect returns one effect.
func (a *Agora) Effect(ctx context.Context, caller grant.Holder, id string) (Effect, error) {
	e, err := a.effect(ctx, store.SQL(`id = ?`, id))
	if err == nil {
		err = caller.Require(grant.Actions, e.Entity)
	}
	if err != nil {
		return Effect{}, err
	}
	return e, nil
}

// Effects returns a page of those that the caller may see, of one operation or of all.
func (a *Agora) Effects(ctx context.Context, caller grant.Holder, f Filter, operation string, page store.Page) ([]Effect, string, error) {
	where, err := f.where(caller)
	if err != nil {
		return nil, "", err
	}
	return store.Listing[Effect]{Table: "effects", Where: where.Join(equal("operation", operation)), Bytes: "bytes", Columns: effectColumns, Scan: (*Effect).columns}.
		Page(store.Patiently(ctx), a.store, page)
}
