package agora

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/ledger"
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

	holder      string
	hops, tries int
}

const effectColumns = `id, entity, operation, state, digest, reason, reservation, trace, at, holder, hops, tries, receipt, action`

func (e *Effect) columns() []any {
	return []any{&e.ID, &e.Entity, &e.Operation, &e.State, &e.Digest, &e.Reason, &e.Reservation, &e.Trace, &e.At, &e.holder, &e.hops, &e.tries, &e.Receipt, &e.Action}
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
			store.SQL(`INSERT INTO effects (id, entity, operation, state, digest, trace, hops, holder, lease, reservation, at, due_at, bytes, action)
				VALUES (?, ?, ?, 'intended', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, id, in.Entity, in.Operation, act.digest, next.trace, next.hops, holder,
				orNull(visitOf(ctx).lease), orNull(in.Reservation), now, now.Add(cmp.Or(in.Within, defaultIntentLife)), len(act.text), act.text),
		}, record(ctx, event.EffectIntended, in.Entity, note{ID: id, Name: in.Operation}, act.digest)), nil
	})
	if err != nil && !store.Tripped(err, "new") {
		r.Entity = in.Entity
		return Effect{}, a.redemptionRefusal(ctx, r, refusals{
			"few":      fault.Busy.Errorf("%s has %d effects without an outcome, which is the limit; settle some", in.Entity, maxUnsettled),
			"reserved": fault.Conflict.Errorf("%s has no open reservation %q that is free for this effect", in.Entity, in.Reservation),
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
	case in.Reservation != "":
		statements = []store.Statement{store.Guard("reserved", `EXISTS (SELECT 1 FROM reservations WHERE id = ? AND entity = ? AND state = 'reserved')
			AND NOT EXISTS (SELECT 1 FROM effects WHERE entity = ? AND closed_at IS NULL AND reservation = ?)`, in.Reservation, in.Entity, in.Entity, in.Reservation)}
	}
	return act, append(mayAct(&spec), statements...), a.checkHalt(in.Entity)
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

// Outcome is what is known of an effect.
type Outcome struct {
	State   string
	Receipt string // JSON
	Reason  string
}

func (o Outcome) check(states ...string) error {
	if !slices.Contains(states, o.State) {
		return fault.Invalid.Errorf("%.40q is not an outcome here; use one of %v", o.State, states)
	}
	return cmp.Or(ident.CheckText("receipt", o.Receipt, maxEffectText), checkReason(o.Reason))
}

// Report records the outcome for the caller that recorded the intent. Once an effect is unknown, its
// entity can still say that it is done, since that allows no repeat, but not that it failed.
func (a *Agora) Report(ctx context.Context, caller grant.Holder, id string, o Outcome) (Effect, error) {
	from := store.SQL(`(holder = ? AND due_at > ? OR ?)`, holderOf(ctx, caller), a.now(), o.State == EffectDone)
	return a.conclude(ctx, caller, id, o, from, false, o.check(EffectDone, EffectFailed, EffectUnknown))
}

// SettleEffect records what a person has found out about an effect that is unknown.
func (a *Agora) SettleEffect(ctx context.Context, caller grant.Holder, id string, o Outcome) (Effect, error) {
	o.Reason = cmp.Or(o.Reason, "settled by "+caller.Name)
	return a.conclude(ctx, caller, id, o, store.SQL(`state = 'unknown'`), true, cmp.Or(caller.Require(grant.Approve, grant.Everything), o.check(EffectDone, EffectFailed)))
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
		err = fault.Conflict.Errorf("effect %s is %s; only the run that intended it reports it, in time, and only one that is unknown is settled", id, e.State)
	}
	return e, cmp.Or(err, lookErr)
}

// concluding returns the statements that give an effect an outcome, and close its reservation to match. If tell is set, its entity gets mail.
func (a *Agora) concluding(ctx context.Context, e Effect, o Outcome, from store.Statement, tell bool) []store.Statement {
	ctx, now := within(ctx, e.Trace), a.now()
	closed, due, news := now, time.Time{}, fmt.Sprintf("operation %q is %s", e.Operation, o.State)
	if o.State == EffectUnknown {
		closed, due = due, now.Add(settleTime)
	}
	if o.Reason != "" {
		news += ": " + o.Reason
	}
	statements := append([]store.Statement{
		store.SQL(`UPDATE effects SET state = ?, receipt = ?, reason = ?, bytes = octet_length(action) + ?, closed_at = ?, due_at = ?, holder = NULL
			WHERE id = ? AND closed_at IS NULL AND`, o.State, orNull(o.Receipt), orNull(o.Reason), len(o.Receipt), closed, due, e.ID).Join(from),
		store.Changed("open"),
	}, record(ctx, event.Type("effect."+o.State), e.Entity, note{ID: e.ID, Name: e.Operation, Reason: news}, ledger.Digest([]string{e.Digest, o.Receipt}))...)
	switch {
	case e.Reservation == "":
	case o.State == EffectDone:
		statements = append(statements, a.closing(ctx, e.Reservation, settled, nil)...)
	case o.State == EffectFailed:
		statements = append(statements, a.closing(ctx, e.Reservation, refunded, new(unit.Amount))...)
	}
	if tell {
		statements = append(statements, a.notify(ctx, e.Entity, "effect", e.ID, link{e.Trace, e.hops + 1}, "Effect "+e.ID+": "+news+".")...)
	}
	return statements
}

// lapseIntents makes unknown the effects whose runs ended, or whose time ran out, before a receipt came.
func (a *Agora) lapseIntents(ctx context.Context, now time.Time) error {
	type lapsed struct {
		Effect
		why string
	}
	late, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT id, entity, operation, digest, trace, `+whyLapsed("due_at", "its time ran out")+` FROM effects WHERE`).
		Join(first("effects", intended, "due_at", now)), func(e *lapsed) []any { return []any{&e.ID, &e.Entity, &e.Operation, &e.Digest, &e.Trace, &e.why} })
	var statements []store.Statement
	for _, e := range late {
		statements = append(statements, a.concluding(ctx, e.Effect, Outcome{State: EffectUnknown, Reason: e.why + " before a receipt came"}, store.SQL(intended), false)...)
	}
	defer a.announce(Hint{Subjects: []string{duties}})
	if err = cmp.Or(err, a.store.Commit(ctx, statements...)); store.Tripped(err, "open") {
		return nil // a receipt, or another host, was first
	}
	return err
}
