package configs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/unit"
)

const maxRules = 200 // of one entity; likewise its budgets, roots and schedules

// Agora holds the limits that stop agents from running away with each other.
type Agora struct {
	MaxHops     int   `yaml:"max_hops" min:"1" max:"10000" doc:"Messages and tasks in a row, each caused by the last, before agents are stopped. Default: 20."`
	MaxDepth    int   `yaml:"max_depth" min:"0" max:"20" doc:"Levels of subtasks below an objective. Default: 4."`
	MaxChildren int   `yaml:"max_children" min:"1" max:"10000" doc:"Subtasks of one task. Default: 20."`
	MaxQueued   int   `yaml:"max_queued" min:"1" max:"1000000" doc:"Unfinished tasks in one queue. Default: 10000."`
	Attachments Bytes `yaml:"attachments" min:"1KiB" doc:"What all attachments together may take. Default: 1GiB."`
}

// DefaultAgora returns the limits of a host that sets none.
func DefaultAgora() Agora {
	return Agora{MaxHops: 20, MaxDepth: 4, MaxChildren: 20, MaxQueued: 10_000, Attachments: 1 << 30}
}

// Amount is a quantity of some unit, with up to six decimals.
type Amount float64

// Exact returns the amount, which the configuration has checked.
func (a Amount) Exact() unit.Amount {
	exact, _ := unit.AmountOf(float64(a))
	return exact
}

// Policy says which actions outside Rig an entity may take.
type Policy struct {
	Mode  Autonomy     `yaml:"mode" enum:"observe,propose,autonomous" doc:"observe denies every action, propose has a person approve even what a rule allows, and autonomous follows the rules. Default: autonomous."`
	Rules []PolicyRule `yaml:"rules" doc:"The first that matches decides. Without one, a person is asked."`
}

// Autonomy is how far an entity may act by itself.
type Autonomy string

// The modes of a policy.
const (
	Observe    Autonomy = "observe"
	Propose    Autonomy = "propose"
	Autonomous Autonomy = "autonomous"
)

// Decision is what a policy says of an action.
type Decision string

// The decisions.
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Deny  Decision = "deny"
)

// Decide returns what the policy says of an action with this type, in lower case, and why. unit is empty if it costs nothing.
// Whatever it cannot read denies.
func (p Policy) Decide(kind string, amount float64, unit string) (Decision, string) {
	if p.Mode != Propose && p.Mode != Autonomous {
		return Deny, fmt.Sprintf("its policy's mode is %q", p.Mode)
	}
	for i, r := range p.Rules {
		if !wildcard(strings.ToLower(r.Action), kind) || r.Unit != "" && (unit != r.Unit || amount > float64(r.UpTo)) {
			continue
		}
		why := fmt.Sprintf("rule %d of its policy (%s: %s)", i+1, r.Action, r.Decision)
		switch {
		case r.Decision == Allow && p.Mode == Propose:
			return Ask, `its policy's mode is "propose"`
		case r.Decision == Allow, r.Decision == Ask:
			return r.Decision, why
		}
		return Deny, why
	}
	return Ask, "no rule of its policy matches"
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

// PolicyRule decides on some actions.
type PolicyRule struct {
	Action   string   `yaml:"action" required:"true" doc:"The action's type, in which * stands for any text."`
	Decision Decision `yaml:"decision" required:"true" enum:"allow,ask,deny" doc:"allow, ask or deny."`
	UpTo     Amount   `yaml:"up_to" doc:"Match only an action whose amount is at most this."`
	Unit     string   `yaml:"unit" doc:"The unit of up_to."`
}

// Allowance is a budget in any unit.
type Allowance struct {
	Unit  string `yaml:"unit" required:"true" doc:"Any name, such as usd, tokens or calls."`
	Limit Amount `yaml:"limit" doc:"The most that may be reserved or spent. Default: 0."`
	Per   string `yaml:"per" enum:"hour,day,week,month" doc:"When it starts afresh, by UTC. Default: never."`
}

// Authority is the part of a spec that says what an entity may do.
type Authority struct {
	Grants    []string
	Policy    Policy
	Budgets   []Allowance
	FileRoots []Path
}

// Authority returns what the entity may do.
func (e *Entity) Authority() Authority { return Authority{e.Grants, e.Policy, e.Budgets, e.FileRoots} }

func checkGovernance(s *section, e Entity) {
	for key, n := range map[string]int{"policy.rules": len(e.Policy.Rules), "budgets": len(e.Budgets), "file_roots": len(e.FileRoots), "schedules": len(e.Schedules)} {
		if n > maxRules {
			s.fail(key, "an entity has at most %d; merge some", maxRules)
			return
		}
	}
	for i, r := range e.Policy.Rules {
		key := item("policy.rules", i)
		switch {
		case s.has(key+".up_to") != (r.Unit != ""):
			s.fail(key, "up_to and unit go together; give both or neither")
		case r.Unit != "" && r.Decision == Deny:
			s.fail(key+".up_to", "this would deny the small amounts and pass the large; allow or ask up to a limit, and deny in the next rule")
		case r.Unit != "":
			s.check(key+".unit", ident.CheckName(r.Unit))
		}
	}
	for i, b := range e.Budgets {
		key := item("budgets", i)
		if s.check(key+".unit", ident.CheckName(b.Unit)); slices.ContainsFunc(e.Budgets[:i], func(o Allowance) bool { return o.Unit == b.Unit && o.Per == b.Per }) {
			s.fail(key, "there is already a budget of %s for that time; remove one", b.Unit)
		}
	}
	checkSchedules(s, e)
}
