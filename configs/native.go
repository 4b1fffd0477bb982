package configs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rig/rig/internal/grant"
)

// NativeProgram runs a native entity. It is installed beside rigd.
const NativeProgram = "rig-agent"

// Native is the part of a spec that only the native runtime has.
type Native struct {
	Loop      Loop   `yaml:"loop" doc:"The bounds of one piece of work."`
	Tools     Tools  `yaml:"tools" doc:"What it can use outside Rig."`
	Workflows []Path `yaml:"workflows" doc:"Files of workflows, or directories of them."`
	Skills    []Path `yaml:"skills" doc:"Folders with a SKILL.md, or directories of such."`

	Routines []Routine `yaml:"-"` // as they were read with the configuration
}

// Loop bounds the work on one message or task, over all its runs.
type Loop struct {
	MaxTurns    int   `yaml:"max_turns" json:"max_turns" min:"1" max:"200" doc:"Replies of the model. Default: 20."`
	MaxTokens   int   `yaml:"max_tokens" json:"max_tokens" min:"100" max:"1000000000" doc:"Read and written, in all. Default: 500000."`
	ReplyTokens int   `yaml:"reply_tokens" json:"reply_tokens" min:"16" max:"100000" doc:"Of one reply. Default: 4096."`
	MaxContext  Bytes `yaml:"max_context" json:"max_context" min:"4KiB" max:"512KiB" doc:"Of the conversation; earlier turns are summarised to fit. Default: 64KiB."`
	MaxResult   Bytes `yaml:"max_result" json:"max_result" min:"256B" max:"48KiB" doc:"Of a tool's result. Default: 16KiB."`
	Reflect     bool  `yaml:"reflect" json:"reflect" doc:"Store lessons after work that used tools. Default: true."`
}

func defaultNative() Native {
	return Native{
		Loop:  Loop{MaxTurns: 20, MaxTokens: 500_000, ReplyTokens: 4096, MaxContext: 64 << 10, MaxResult: 16 << 10, Reflect: true},
		Tools: Tools{Timeout: Duration(time.Minute), Idle: Duration(time.Minute)},
	}
}

// IsNative reports whether the entity is run by [NativeProgram].
func (e *Entity) IsNative() bool { return e.Runtime == RuntimeNative }

// holder returns the entity with the grants of its spec.
func (e *Entity) holder() grant.Holder {
	holder := grant.Holder{Name: e.Name}
	for _, text := range e.Grants {
		grants, _ := grant.Parse(text) // reported with the grants
		holder.Grants = append(holder.Grants, grants...)
	}
	return holder
}

// completeNative gives the entity its program, its own queue, its models' keys and the capability of having a model.
func completeNative(s *section, e *Entity) {
	e.Process.Command = Command{NativeProgram}
	if !slices.Contains(e.Work.Queues, e.Name) && e.holder().Has(grant.TaskClaim, e.Name) {
		e.Work.Queues = append(e.Work.Queues, e.Name)
	}
	for i := range e.Work.Model {
		m := &e.Work.Model[i]
		m.Prices.complete(s, s.itemOrWhole("model", i)+".prices")
		if m.KeyFile != "" { // as a secret it is masked in logs, hidden from other sandboxes, and needs no access by the entity's user
			m.KeyVariable = fmt.Sprintf("RIG_MODEL_KEY_%d", i+1)
			secrets := map[string]Path{m.KeyVariable: m.KeyFile}
			maps.Copy(secrets, e.Process.Secrets)
			e.Process.Secrets = secrets
		}
	}
	if !slices.ContainsFunc(e.Capabilities, func(c Capability) bool { return c.Name == "model" }) {
		probe := &Probe{Model: true, Every: Duration(30 * time.Second), Timeout: Duration(10 * time.Second)}
		e.Capabilities = append(e.Capabilities, Capability{Name: "model", Within: 3 * probe.Every, Probe: probe})
	}
	readRoutines(s, e)
}

// PricesOf returns what the tokens of one of a native entity's models cost, or nil if that is not known.
func (w Work) PricesOf(m Model) *Prices {
	if prices := cmp.Or(m.Prices, w.Prices); prices != nil || !m.isLocal() {
		return prices
	}
	return &Prices{}
}

func checkNative(s *section, e Entity) {
	w := e.Work
	if checkModels(s, "model", w.Model); w.Model.For(Reply) == nil {
		s.fail("model", `a native entity needs a model that replies; write it as in model: {url: "http://127.0.0.1:11434/v1", name: qwen3}`)
	}
	if w.Input == Body {
		s.fail("input", "a native entity always reads a prompt; remove this key")
	}
	if 2*w.ContextBytes > e.Native.Loop.MaxContext && s.has("loop.max_context") || w.ContextBytes >= e.Native.Loop.MaxContext {
		s.fail("context_bytes", "%s of memory leaves too little of loop.max_context, which is %s; lower the one, or raise the other", w.ContextBytes, e.Native.Loop.MaxContext)
	}
	if w.Caps.USDPerDay+w.Caps.USDPerMonth > 0 || slices.ContainsFunc(e.Budgets, func(b Allowance) bool { return b.Unit == "usd" }) {
		if i := slices.IndexFunc(w.Model, func(m Model) bool { return w.PricesOf(m) == nil }); i >= 0 {
			s.fail("model", "the model %q has no prices, so a cap or a budget in usd could not be enforced; add them, as in prices: {input: 1.25, output: 10}", w.Model[i].Name)
		}
	}
	checkTools(s, e)
	checkRoutines(s, e)
}
