package agora

import (
	"cmp"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

// decide returns what a policy says of an action, and why.
func decide(p configs.Policy, act action) (configs.Decision, string) {
	cost := cmp.Or(act.cost, new(Money))
	return p.Decide(act.kind, cost.Amount, cost.Unit)
}

// acting returns the spec of an entity for which the caller may act.
func (a *Agora) acting(caller grant.Holder, entity string) (configs.Entity, error) {
	if entity == caller.Name && caller.Role != grant.Entity {
		return configs.Entity{}, fault.Invalid.Errorf("policies and budgets belong to entities; name one as entity, or with --entity")
	}
	if err := cmp.Or(ident.CheckName(entity), caller.Require(grant.Actions, entity)); err != nil {
		return configs.Entity{}, err
	}
	return a.host.Spec(entity)
}

func (a *Agora) checkHalt(entity string) error {
	if order, halted := a.host.Halts().Of(entity); halted {
		return fault.Conflict.Errorf(`%s may not act until "rigctl resume": %s`, entity, order)
	}
	return nil
}

// mayAct guards against a halt, or a change of policy or budget, that the store has and this host has yet to learn.
func mayAct(spec *configs.Entity) []store.Statement {
	return []store.Statement{halt.Guard("halted", spec.Name), ledger.Expect("authority", spec.Name, ledger.Digest(spec.Authority()))}
}

func actingRefusals(entity string) refusals {
	return refusals{
		"halted":    fault.Conflict.Errorf(`%s is halted, and may not act until "rigctl resume"`, entity),
		"authority": fault.Unavailable.Errorf("the spec of %s is changing, and nothing was done; retry in a moment", entity),
	}
}
