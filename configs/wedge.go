package configs

import (
	"cmp"
	"slices"
	"time"
)

// Progress is a sign that a run is working.
type Progress string

// The signs of progress.
const (
	Beat   Progress = "beat"   // POST /v1/beat
	Output Progress = "output" // anything on stdout or stderr
	Notify Progress = "notify" // WATCHDOG=1 on $NOTIFY_SOCKET
)

// Action is what a wedge rule does when it fires.
type Action string

// The actions.
const (
	RestartAction Action = "restart"
	ReportAction  Action = "report"
)

// Rule names a wedge rule.
type Rule string

// The rules.
const (
	CPU    Rule = "cpu"
	RSS    Rule = "rss"
	Silent Rule = "silent"
	Frozen Rule = "frozen"
	Probed Rule = "probe"
)

// Wedge says when a run that is alive counts as no longer working.
type Wedge struct {
	Grace      Duration    `yaml:"grace" max:"1d" doc:"No rule applies for this long after each start. Default: 30s."`
	CPU        *CPURule    `yaml:"cpu" doc:"The tree is busy and shows no progress."`
	RSS        *RSSRule    `yaml:"rss" doc:"The tree holds too much memory."`
	SilentFor  Duration    `yaml:"silent_for" off:"true" min:"500ms" doc:"No progress for this long. Default: off."`
	FrozenFor  Duration    `yaml:"frozen_for" off:"true" min:"100ms" doc:"A process of the tree is stopped by a signal for this long. Default: 1m."`
	Probe      *WedgeProbe `yaml:"probe" doc:"A check that keeps failing."`
	Progress   []Progress  `yaml:"progress" enum:"beat,output,notify" doc:"What counts as progress. Default: all three."`
	Action     Action      `yaml:"action" enum:"restart,report" doc:"report makes every rule only report. Default: restart."`
	ReportOnly []Rule      `yaml:"report_only" enum:"cpu,rss,silent,frozen,probe" doc:"Rules that report and do not restart."`
}

// Restarts reports whether the rule restarts the run, or only reports.
func (w Wedge) Restarts(r Rule) bool {
	return w.Action == RestartAction && !slices.Contains(w.ReportOnly, r)
}

// Rules returns the rules that are on.
func (w Wedge) Rules() (rules []Rule) {
	for rule, on := range map[Rule]bool{CPU: w.CPU != nil, RSS: w.RSS != nil, Silent: w.SilentFor > 0, Frozen: w.FrozenFor > 0, Probed: w.Probe != nil} {
		if on {
			rules = append(rules, rule)
		}
	}
	slices.Sort(rules)
	return rules
}

// CPURule fires on a tree that spins.
type CPURule struct {
	Above Percent  `yaml:"above" required:"true" min:"1%" doc:"Of one core, for the whole tree."`
	For   Duration `yaml:"for" min:"500ms" doc:"How long, with no progress meanwhile. Default: 2m."`
}

func (r *CPURule) preset() { r.For = Duration(2 * time.Minute) }

// RSSRule fires on a tree that leaks.
type RSSRule struct {
	Above Bytes    `yaml:"above" required:"true" min:"1MiB" doc:"Resident memory of the whole tree."`
	For   Duration `yaml:"for" doc:"How long. Default: 10s."`
}

func (r *RSSRule) preset() { r.For = Duration(10 * time.Second) }

// Probe is a check that Rig makes from outside a run. It has one of HTTP, TCP, Exec and Model.
type Probe struct {
	HTTP    string   `yaml:"http" doc:"A URL that must answer GET with a status below 400."`
	TCP     string   `yaml:"tcp" doc:"HOST:PORT that must accept a connection."`
	Exec    Command  `yaml:"exec" doc:"A command that must exit 0. It gets the entity's user, directory and environment."`
	Model   bool     `yaml:"model" doc:"Of a native entity: an endpoint must list a model that replies."`
	Every   Duration `yaml:"every" min:"50ms" doc:"Time between checks. Default: 10s, or a third of a capability's within if that is less."`
	Timeout Duration `yaml:"timeout" min:"50ms" max:"1h" doc:"Time allowed for one check. Default: every, but from 1s to 30s."`
}

// complete fills in the times that were left out.
func (p *Probe) complete(every time.Duration) {
	p.Every = cmp.Or(p.Every, Duration(min(every, 10*time.Second)))
	p.Timeout = cmp.Or(p.Timeout, Duration(min(max(p.Every.Duration(), time.Second), 30*time.Second)))
}

// WedgeProbe fires when a probe fails several times in a row.
type WedgeProbe struct {
	Probe    Probe `yaml:",inline"`
	Failures int   `yaml:"failures" min:"1" max:"1000" doc:"Failures in a row. Default: 3."`
}

func (p *WedgeProbe) preset() { p.Failures = 3 }
