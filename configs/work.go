package configs

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
)

// The runtimes.
const (
	RuntimeCommand = "command"
	RuntimeClaude  = "claude"
	RuntimeCodex   = "codex"
	RuntimeNative  = "native"
)

// InstanceMark stands for the number of the instance, in a working directory or a path of a sandbox.
const InstanceMark = "{instance}"

// Input is what an on-demand run reads on standard input.
type Input string

// The inputs.
const (
	Prompt Input = "prompt" // instructions, memory and mail
	Body   Input = "body"   // one message's body, as it is
)

// Work is the part of a spec that says how an on-demand entity is given work, and what that may cost.
type Work struct {
	Instructions string   `yaml:"instructions" doc:"The text that leads every prompt."`
	Input        Input    `yaml:"input" enum:"prompt,body" doc:"What a run reads on stdin: instructions, memory and mail, or just one message's body. Default: prompt."`
	ContextBytes Bytes    `yaml:"context_bytes" off:"true" min:"256B" max:"1MiB" doc:"How much memory a prompt holds. Default: 16KiB."`
	Queues       []string `yaml:"queues" doc:"Task queues whose tasks start a run, as mail does."`
	Model        Models   `yaml:"model" doc:"For claude and codex a name, by default the CLI's own. For native an endpoint, or a list in order of preference."`
	StallAfter   Duration `yaml:"stall_after" min:"1s" max:"1d" doc:"For claude and codex: a run that is silent and uses no CPU for this long is ended. Default: 10m."`
	Account      string   `yaml:"account" doc:"The login or key that it shares with other entities, which are limited and held together. Default: its own name."`
	Caps         Caps     `yaml:"caps" doc:"At a cap the entity is held, and its work waits."`
	Prices       *Prices  `yaml:"prices" doc:"What its model's tokens cost. Default: the cost that the CLI reports, if it does."`
}

// Caps bound what an on-demand entity spends. Zero is no cap.
type Caps struct {
	USDPerDay   Amount   `yaml:"usd_per_day" off:"word" min:"0.000001" doc:"Money for each day, by UTC. Default: off."`
	USDPerMonth Amount   `yaml:"usd_per_month" off:"word" min:"0.000001" doc:"Money for each calendar month, by UTC. Default: off."`
	RunsPerHour int      `yaml:"runs_per_hour" off:"word" min:"1" max:"100000" doc:"Runs started in any hour. Default: 120, and 1200 for a command."`
	RunTime     Duration `yaml:"run_time" off:"word" min:"100ms" max:"30d" doc:"A run that takes longer is ended, and has failed. Default: 30m."`
}

// Prices are in US dollars for a million tokens.
type Prices struct {
	Input       Amount `yaml:"input" max:"100000" doc:"Input tokens that were not cached."`
	Output      Amount `yaml:"output" max:"100000" doc:"Output tokens."`
	CachedInput Amount `yaml:"cached_input" max:"100000" doc:"Input tokens read from the cache. Default: as input."`
	CacheWrite  Amount `yaml:"cache_write" max:"100000" doc:"Input tokens written to the cache. Default: as input."`
}

// Account limits the entities that share a login or a key.
type Account struct {
	Name    string `yaml:"name" required:"true" doc:"As entities give it in account."`
	MaxRuns int    `yaml:"max_runs" required:"true" min:"1" max:"10000" doc:"Runs at one time, across the fleet."`
}

const (
	cliRunsPerHour     = 120
	commandRunsPerHour = 1200
	// The part of rigd that drives a CLI is in its sandbox, and appends what is spent to a file.
	driverMemory, driverFileSize = 128 << 20, 16 << 20
)

func defaultWork() Work {
	return Work{Input: Prompt, ContextBytes: 16 << 10, StallAfter: Duration(10 * time.Minute), Caps: Caps{RunTime: Duration(30 * time.Minute)}}
}

// DirPerInstance reports whether each instance has a working directory of its own.
func (p Process) DirPerInstance() bool { return strings.Contains(string(p.Dir), InstanceMark) }

// Driven reports whether the entity is an agent CLI, whose command line Rig builds and whose events it reads.
func (e *Entity) Driven() bool { return e.Runtime == RuntimeClaude || e.Runtime == RuntimeCodex }

// Metered reports whether the entity's runs say how they ended, and what they spent.
func (e *Entity) Metered() bool { return e.Driven() || e.IsNative() }

// OwnChecks returns the argument, if any, by which an agent CLI's command chooses its restrictions in place of Rig.
func OwnChecks(runtime string, command Command) string {
	flags := []string{"--permission-mode", "--dangerously-skip-permissions"}
	if runtime == RuntimeCodex {
		flags = []string{"-s", "--sandbox", "--approve-for-me", "--yolo", "--dangerously-bypass-approvals-and-sandbox"}
	}
	for _, argument := range command[max(0, command.naming(runtime)):] {
		name, _, _ := strings.Cut(argument, "=")
		if runtime == RuntimeCodex && strings.HasPrefix(name, "-s") { // its value may follow without a space
			name = "-s"
		}
		if slices.Contains(flags, name) {
			return name
		}
	}
	return ""
}

// naming returns the index of the first word that names a program, or -1. What comes before it is a wrapper's.
func (c Command) naming(program string) int {
	return slices.IndexFunc(c, func(word string) bool { return filepath.Base(word) == program })
}

// endsOptions reports whether a program is given "--", so that options after it would be text.
func (c Command) endsOptions(program string) bool {
	for i, word := range slices.Backward(c) {
		if word == "--" {
			return c[:i].naming(program) >= 0 && c[i:].naming(program) < 0
		}
	}
	return false
}

// completeWork fills in the defaults that depend on the runtime. own reports whether the entity sets a key itself, and not by defaults.
func completeWork(s *section, e *Entity, own func(key string) bool) {
	if e.Metered() && !s.has("mode") {
		e.Mode = OnDemand
	}
	if e.Driven() && len(e.Process.Command) == 0 {
		e.Process.Command = Command{e.Runtime}
	}
	if e.Driven() && !s.has("dir") && e.Process.Dir != "/" { // a CLI reads and edits its directory unasked, and that of the file has the owner token
		if program := e.Process.Command[0]; strings.Contains(program, "/") && !filepath.IsAbs(program) { // it would not be found from there
			e.Process.Command = slices.Concat(Command{filepath.Join(string(e.Process.Dir), program)}, e.Process.Command[1:])
		}
		e.Process.Dir = Path(filepath.Join(string(e.Process.Dir), "work", e.Name, InstanceMark))
	}
	w := &e.Work
	if e.Mode == OnDemand {
		w.Account = cmp.Or(w.Account, e.Name)
	}
	if e.Mode == OnDemand && !s.has("caps.runs_per_hour") {
		if w.Caps.RunsPerHour = commandRunsPerHour; e.Metered() {
			w.Caps.RunsPerHour = cliRunsPerHour
		}
	}
	if w.Prices.complete(s, "prices"); e.IsNative() {
		completeNative(s, e)
	} else if e.Native = defaultNative(); !own("model") && slices.ContainsFunc(w.Model, func(m Model) bool { return m.URL != "" }) {
		w.Model = nil // the defaults are meant for the native entities
	}
	checkKeys(s, e, own)
}

// checkKeys refuses the keys that mean nothing to the entity's runtime or mode.
func checkKeys(s *section, e *Entity, own func(key string) bool) {
	for _, key := range []string{"loop", "tools", "workflows", "skills"} {
		if own(key) && !e.IsNative() {
			s.fail(key, "this key is for the native runtime; remove it, or set runtime: native")
		}
	}
	if own("command") && e.IsNative() {
		s.fail("command", "a native entity is run by %s; remove this key", NativeProgram)
	}
	for _, key := range []string{"instructions", "input", "context_bytes", "queues", "account", "caps", "model", "stall_after", "prices"} {
		switch {
		case !own(key):
		case !e.Driven() && key == "stall_after":
			s.fail(key, "this key is for the runtimes claude and codex; remove it, or set runtime")
		case !e.Metered() && (key == "model" || key == "prices"):
			s.fail(key, "this key is for the runtimes claude, codex and native; remove it, or set runtime")
		case e.Mode != OnDemand && !e.Metered():
			s.fail(key, "this key is for an entity that is started by its work; remove it, or set mode: on-demand")
		case e.Work.Input == Body && (key == "instructions" || key == "context_bytes"):
			s.fail(key, "with input: body a run gets nothing but the body; remove one of the two")
		}
	}
}

func checkWork(s *section, e Entity) {
	w := e.Work
	if e.Metered() && e.Mode != OnDemand {
		s.fail("mode", "%s does one job and exits, so keeping it running would be a paid restart loop; remove mode, or set on-demand", e.Runtime)
	}
	if e.Driven() {
		checkDriven(s, e)
	} else if e.IsNative() {
		checkNative(s, e)
	}
	if w.Account != e.Name && w.Account != "" {
		s.check("account", ident.CheckName(w.Account))
	}
	if w.Prices != nil {
		checkPrices(s, "prices")
	}
	switch {
	case w.Caps.USDPerDay == 0 && w.Caps.USDPerMonth == 0:
	case !e.Metered():
		s.fail("caps", "Rig cannot see what a command spends, so a money cap could not be enforced; turn it off, and use budgets for what the agent reports")
	case e.Runtime == RuntimeCodex && w.Prices == nil:
		s.fail("caps", "codex reports tokens and no cost, so a money cap could not be enforced; add prices, as in prices: {input: 1.25, output: 10}")
	case w.Prices != nil && s.has("prices.input") && s.has("prices.output") && w.Prices.Input+w.Prices.Output == 0:
		s.fail("prices", "at these prices a money cap would never be reached; give the real ones, or turn the cap off")
	}
	if e.Mode == OnDemand {
		checkQueues(s, e)
	}
}

func checkDriven(s *section, e Entity) {
	if m := e.Work.Model; len(m) > 1 || len(m) == 1 && m[0].URL != "" {
		s.fail("model", "%s takes a model's name alone; an endpoint is for runtime: native", e.Runtime)
	} else if !isModelName(m.Name()) {
		s.fail("model", "%.80q is not a model's name", m.Name())
	}
	c := e.Process.Command
	switch flag := OwnChecks(e.Runtime, c); {
	case len(c) == 3 && c[0] == "/bin/sh" && c[1] == "-c":
		s.fail("command", "Rig adds arguments to the command of %s, which a shell would not pass on; write it as a list, as in [%[1]s]", e.Runtime)
	case c.endsOptions(e.Runtime):
		s.fail("command", "Rig adds its options at the end, where %s would take them for text after --; remove that", e.Runtime)
	case flag != "" && e.Policy.Mode != Autonomous:
		s.fail("command", "%s would undo the mode %s; remove it, or set policy.mode to autonomous", flag, e.Policy.Mode)
	}
	if !s.has("dir") && e.Process.Dir == "/" {
		s.fail("dir", "%s reads and edits its working directory unasked, which would be /; name one", e.Runtime)
	}
	if box := e.Process.Sandbox; box != nil {
		atLeast := func(key string, limit, least Bytes) {
			if limit != 0 && limit < least {
				s.fail("sandbox.limits."+key, "Rig needs %s in there to drive %s; raise it", least, e.Runtime)
			}
		}
		atLeast("memory", box.Limits.Memory, driverMemory)
		atLeast("file_size", box.Limits.FileSize, driverFileSize)
	}
}

func checkQueues(s *section, e Entity) {
	if len(e.Work.Queues) > maxRules {
		s.fail("queues", "an entity has at most %d; merge some", maxRules)
		return
	}
	holder := e.holder()
	for i, queue := range e.Work.Queues {
		if err := ident.CheckName(queue); err != nil {
			s.check(item("queues", i), err)
		} else if !holder.Has(grant.TaskClaim, queue) {
			s.fail(item("queues", i), "the entity may not claim these tasks; add task.claim:%s to its grants", queue)
		}
	}
}

// Doubts returns what is allowed, and probably a mistake.
func (c *Config) Doubts() (doubts []string) {
	doubts = slices.Concat(c.Loom.embeddings(), c.Loom.Model).doubts("Loom")
	var unused []string
	for _, a := range c.Accounts {
		if !slices.ContainsFunc(c.Entities, func(e Entity) bool { return e.Work.Account == a.Name }) {
			unused = append(unused, a.Name)
		}
	}
	for _, e := range c.Entities {
		doubts = append(doubts, e.Work.Model.doubts(e.Name)...)
		if name := e.Work.Account; name != "" && name != e.Name && !slices.ContainsFunc(c.Accounts, func(a Account) bool { return a.Name == name }) {
			if suggestion := ident.Suggest(name, unused); suggestion != "" {
				doubts = append(doubts, fmt.Sprintf("the account %q of %s has no max_runs%s", name, e.Name, suggestion))
			}
		}
		for _, capability := range e.Capabilities {
			for _, need := range capability.NeedsOf(e.Name) {
				entity, _, _ := strings.Cut(need, "/")
				if entity != "" && c.Fleet.Listen == "" && !slices.ContainsFunc(c.Entities, func(e Entity) bool { return e.Name == entity }) {
					doubts = append(doubts, fmt.Sprintf("%s/%s needs %s, and this file has no entity %s", e.Name, capability.Name, need, entity))
				}
			}
		}
		if e.Driven() && e.Process.Sandbox == nil && e.Process.User == "" && c.DataDir.Within(e.Process.Dir) {
			doubts = append(doubts, e.Name+" can read the owner token without a prompt, since that is below its dir; give it another, a user or a sandbox")
		}
	}
	return doubts
}

func checkAccounts(s *section, accounts []Account) {
	seen := map[string]bool{}
	for i, a := range accounts {
		if s.check(item("accounts", i)+".name", ident.CheckName(a.Name)); seen[a.Name] {
			s.fail(item("accounts", i)+".name", "there is already an account %q; remove one", a.Name)
		}
		seen[a.Name] = true
	}
}
