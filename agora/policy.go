package agora

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

// decide returns what a policy says of an action, and why. Whatever it cannot read denies.
func decide(p configs.Policy, act action) (configs.Decision, string) {
	if p.Mode != configs.Propose && p.Mode != configs.Autonomous {
		return configs.Deny, fmt.Sprintf("its policy's mode is %q", p.Mode)
	}
	for i, r := range p.Rules {
		if !matches(r, act) {
			continue
		}
		why := fmt.Sprintf("rule %d of its policy (%s: %s)", i+1, r.Action, r.Decision)
		switch {
		case r.Decision == configs.Allow && p.Mode == configs.Propose:
			return configs.Ask, `its policy's mode is "propose"`
		case r.Decision == configs.Allow, r.Decision == configs.Ask:
			return r.Decision, why
		}
		return configs.Deny, why
	}
	return configs.Ask, "no rule of its policy matches"
}

func matches(r configs.PolicyRule, act action) bool {
	return wildcard(strings.ToLower(r.Action), act.kind) &&
		(r.Unit == "" || act.cost != nil && act.cost.Unit == r.Unit && act.cost.Amount <= float64(r.UpTo))
}

// wildcard reports whether text matches a pattern in which * stands for any text, and all else for itself.
func wildcard(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[len(parts)-1])
}

// acting returns the spec of an entity for which the caller may act.
func (a *Agora) acting(caller grant.Holder, entity string) (configs.Entity, error) {
	if entity == caller.Name && caller.Role != grant.Entity {
		return configs.Entity{}, fault.Invalid.Errorf("policies and budgets belong to entities; name one as entity")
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
