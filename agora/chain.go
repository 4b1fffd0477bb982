package agora

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// visit is what is known of a request's caller beyond its grants.
type visit struct {
	desk
	lease string
	trace string // that the caller named itself
}

type visitKey struct{}

func visitOf(ctx context.Context) visit {
	v, _ := ctx.Value(visitKey{}).(visit)
	return v
}

// holderOf names a caller as the holder of mail, claims, locks and intents.
func holderOf(ctx context.Context, caller grant.Holder) string {
	return cmp.Or(journal.OriginOf(ctx).Run, caller.Name)
}

// Runner is what the host knows of the run that makes a request. It is zero for a caller that is no run.
type Runner struct {
	Lease string // under which it runs, if it can move
	New   bool   // it started after this Agora was made, and so holds nothing that this has not seen it take
}

// Enter places a request in the chain of the mail or the task that its caller is handling. The context
// that it returns carries the origin, with that chain's trace unless the origin names one. The holder is
// limited to the grants of the tasks that it has claimed.
func (a *Agora) Enter(ctx context.Context, caller grant.Holder, origin journal.Origin, r Runner) (context.Context, grant.Holder) {
	v := visit{lease: r.Lease, trace: origin.Trace}
	if caller.Role == grant.Entity && !ident.IsSelfCheck(caller.Name) { // a person starts a new chain each time
		v.desk = a.deskOf(ctx, cmp.Or(origin.Run, caller.Name), origin.Run != "", r.New)
	}
	for _, w := range v.held {
		if w.grants != nil {
			caller.Ceilings = append(caller.Ceilings, w.grants)
		}
	}
	origin.Trace = cmp.Or(origin.Trace, v.cause(a.now(), "", "").trace, journal.NewTrace())
	return context.WithValue(journal.WithOrigin(ctx, origin), visitKey{}, v), caller
}

// link is a place in a chain.
type link struct {
	trace string
	hops  int
}

// within returns a context whose changes belong to a trace.
func within(ctx context.Context, trace string) context.Context {
	origin := journal.OriginOf(ctx)
	origin.Trace = trace
	return journal.WithOrigin(ctx, origin)
}

// nextLink returns the place of what a request makes. answered is the message or the task that it follows, if it names one.
func (a *Agora) nextLink(ctx context.Context, answered work) link {
	v := visitOf(ctx)
	cause := v.cause(a.now(), answered.id, v.trace)
	return link{cmp.Or(v.trace, answered.trace, cause.trace, journal.OriginOf(ctx).Trace), max(cause.hops, answered.hops) + 1}
}

// checkHops refuses to make a chain longer than the limit, and reports that once for each trace.
func (a *Agora) checkHops(ctx context.Context, caller grant.Holder, next link) error {
	limit := a.host.Limits().MaxHops
	if next.hops <= limit {
		return nil
	}
	if op, keyed := store.OperationOf(ctx); keyed { // a retry of what went through is no loop, and will get its first result
		if _, retried, err := store.Replay[json.RawMessage](ctx, a.store, op); retried || err != nil {
			return cmp.Or(err, errors.New("it was done before"))
		}
	}
	why := fmt.Sprintf(`%s was stopped after %d hops, which looks like a loop; see "rigctl trace %s"`, caller.Name, limit, next.trace)
	chain := next.trace
	if v := visitOf(ctx); v.trace != "" { // the caller may name a fresh trace for each try
		chain = cmp.Or(v.cause(a.now(), "", v.trace).trace, chain)
	}
	err := a.store.CommitRepeatable(ctx,
		store.SQL(`INSERT INTO loops VALUES (?, ?) ON CONFLICT DO NOTHING`, chain, a.now()),
		ifChanged(journal.New(within(ctx, next.trace), event.MessageLooped, caller.Name, note{Reason: why})))
	return cmp.Or(err, fault.Conflict.Errorf("%s; mail to a person still goes through, and agora.max_hops sets the limit", why))
}

// note is the data of most of Agora's events.
type note struct {
	ID     string `json:"id,omitempty"`
	Name   string `json:"name,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// ifChanged writes an event only if the statement before it changed a row.
func ifChanged(e journal.Event) store.Statement {
	return e.From(store.SQL(`? WHERE changes() > 0`, string(e.Data)))
}
