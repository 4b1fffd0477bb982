package agora

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
)

// didNotHappen is the exit status by which a reconcile command says so. A script that crashes exits 1 or 2, and must not allow a repeat.
const didNotHappen = 3

// reconcile asks the entity's own command whether an unknown effect happened, and asks again later if it cannot tell.
func (a *Agora) reconcile(ctx context.Context, spec configs.Entity, id string) error {
	unknown := store.SQL(`state = 'unknown'`)
	e, err := a.effect(ctx, unknown.Append(`AND id = ? AND due_at <= ?`, id, a.now()))
	if fault.KindOf(err) == fault.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	env := map[string]string{}
	maps.Copy(env, spec.Process.Env)
	env["RIG_EFFECT"], env["RIG_OPERATION"], env["RIG_ACTION"] = e.ID, e.Operation, e.Action
	spec.Process.Env = env
	status, output, trouble := a.exec(ctx, &spec, spec.Reconcile)
	o := Outcome{State: EffectFailed, Reason: "its reconcile command found that it did not happen"}
	switch status {
	case 0:
		receipt, _ := json.Marshal(output) // text always marshals
		o = Outcome{State: EffectDone, Receipt: string(receipt), Reason: "its reconcile command found that it happened"}
	case didNotHappen:
	default:
		return a.store.CommitRepeatable(ctx, store.SQL(`UPDATE effects SET tries = ?, due_at = ?, reason = ? WHERE id = ? AND`,
			e.tries+1, a.now().Add(backoff(settleTime, e.tries+1)), "its reconcile command could not tell: "+trouble, id).Join(unknown))
	}
	defer a.announce(Hint{Inboxes: []string{e.Entity}})
	if err := a.store.Commit(ctx, a.concluding(ctx, e, o, unknown, true)...); !store.Tripped(err, "open") { // if it is, a person was first
		return err
	}
	return nil
}
