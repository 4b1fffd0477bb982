package configs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/textfile"
)

const (
	maxCapabilities = 64 // of one entity
	maxNeeds        = 16 // of one capability, and of each kind of thing that it requires
)

// Capability is something that an entity must keep proving it can do. It has at most one
// of Probe, Challenge, Schedule and Work. With none, the agent reports proof itself.
type Capability struct {
	Name   string   `yaml:"name" required:"true" doc:"Unique within the entity."`
	Within Duration `yaml:"within" required:"true" min:"100ms" doc:"How long a proof lasts. For work, it is also the deadline."`

	Probe     *Probe     `yaml:"probe" doc:"Proven by a check that Rig makes."`
	Challenge *Challenge `yaml:"challenge" doc:"Proven by answering a mailed nonce."`
	Schedule  string     `yaml:"schedule" doc:"Proven when the work of this schedule of the entity is completed."`
	Work      string     `yaml:"work" enum:"mail" doc:"Proven by handling mail in time, and due only while some is overdue."`

	Needs    []string `yaml:"needs" doc:"Capabilities that it depends on: NAME of this entity, ENTITY/NAME, or /NAME of the host."`
	Requires Requires `yaml:"requires" doc:"What must be present for it to count as configured, besides the entity's own command and secrets."`
}

// Challenge is mail from Rig that the entity must answer.
type Challenge struct {
	Every Duration `yaml:"every" min:"100ms" doc:"Time between challenges. Default: a third of within."`
}

// Requires lists what a capability cannot work without.
type Requires struct {
	Commands  []string `yaml:"commands" doc:"Programs on the entity's PATH."`
	Secrets   []string `yaml:"secrets" doc:"Variables that its runs get, and that are not empty."`
	Endpoints []string `yaml:"endpoints" doc:"HOST:PORT that accept a connection."`
}

// Source says where the proof comes from: agent, probe, challenge, schedule or work.
func (c Capability) Source() string { return append(c.sources(), "agent")[0] }

func (c Capability) sources() (given []string) {
	for i, is := range []bool{c.Probe != nil, c.Challenge != nil, c.Schedule != "", c.Work != ""} {
		if is {
			given = append(given, []string{"probe", "challenge", "schedule", "work"}[i])
		}
	}
	return given
}

// NeedsOf returns the needs of one of an entity's capabilities in their full form, ENTITY/NAME or /NAME.
func (c Capability) NeedsOf(entity string) (needs []string) {
	for _, need := range c.Needs {
		if !strings.Contains(need, "/") {
			need = entity + "/" + need
		}
		needs = append(needs, need)
	}
	return needs
}

// IsChallenged reports whether Rig mails the entity challenges.
func (e *Entity) IsChallenged() bool {
	return slices.ContainsFunc(e.Capabilities, func(c Capability) bool { return c.Challenge != nil })
}

// HostCapabilities returns the names of those that every host has.
func HostCapabilities() []string { return []string{"agora", "bridge", "loom", "supervise"} }

func (c Capability) complete() {
	if c.Probe != nil {
		c.Probe.complete(c.Within.Duration() / 3)
	}
	if c.Challenge != nil {
		c.Challenge.Every = cmp.Or(c.Challenge.Every, c.Within/3)
	}
}

func checkCapabilities(s *section, e Entity) {
	if len(e.Capabilities) > maxCapabilities {
		s.fail("capabilities", "an entity has at most %d; merge some", maxCapabilities)
		return
	}
	for i, c := range e.Capabilities {
		key := item("capabilities", i)
		s.check(key+".name", ident.CheckName(c.Name))
		if slices.ContainsFunc(e.Capabilities[:i], func(other Capability) bool { return other.Name == c.Name }) {
			s.fail(key+".name", "the entity already has a capability %q; rename one", c.Name)
		}
		checkSource(s, key, e, c)
		checkRequires(s, key+".requires", e, c.Requires)
	}
}

func checkSource(s *section, key string, e Entity, c Capability) {
	checkPace := func(key string, every Duration) {
		if every >= c.Within {
			s.fail(key, "a proof lasts %s, so the gauge would fall between checks made every %s; check more often", c.Within, every)
		}
	}
	var schedules []string
	for _, schedule := range e.Schedules {
		schedules = append(schedules, schedule.Name)
	}
	switch sources := c.sources(); {
	case len(sources) > 1:
		s.fail(key, "a capability has one source of proof, and this has %s; make each a capability of its own", strings.Join(sources, " and "))
	case c.Probe != nil:
		checkProbe(s, key+".probe", e, *c.Probe)
		checkPace(key+".probe.every", c.Probe.Every)
	case c.Challenge != nil:
		checkPace(key+".challenge.every", c.Challenge.Every)
	case c.Schedule != "" && !slices.Contains(schedules, c.Schedule):
		s.fail(key+".schedule", "the entity has no schedule %.80q; add it to its schedules%s", c.Schedule, ident.Suggest(c.Schedule, schedules))
	case c.Schedule != "":
		checkPace(key+".within", e.Schedules[slices.Index(schedules, c.Schedule)].Every)
	}
}

func checkRequires(s *section, key string, e Entity, r Requires) {
	if max(len(r.Commands), len(r.Secrets), len(r.Endpoints)) > maxNeeds {
		s.fail(key, "each list holds at most %d; split the capability", maxNeeds)
		return
	}
	if e.Mode == External && len(r.Commands)+len(r.Secrets) > 0 {
		s.fail(key, "an external entity's commands and secrets are not on this host; keep only endpoints")
	}
	for i, name := range r.Secrets {
		s.check(item(key+".secrets", i), textfile.CheckVariable(name))
	}
	for i, address := range r.Endpoints {
		_, err := splitAddress(address)
		s.check(item(key+".endpoints", i), err)
	}
}

// checkNeeds refuses a need that names nothing, and a cycle. One on an entity of another file is taken on trust.
func checkNeeds(sections []*section, entities []Entity, index map[string]int) {
	type place struct {
		*section
		key   string
		needs []string
	}
	places, known := map[string]place{}, []string{"/backup", "/model", "/telegram"}
	for _, name := range HostCapabilities() {
		known = append(known, "/"+name)
	}
	hostsOwn := len(known)
	for i, e := range entities {
		for j, c := range e.Capabilities[:min(len(e.Capabilities), maxCapabilities)] {
			known = append(known, e.Name+"/"+c.Name)
			places[e.Name+"/"+c.Name] = place{sections[i], item("capabilities", j) + ".needs", c.NeedsOf(e.Name)}
		}
	}
	done := map[string]bool{}
	var visit func(path []string)
	visit = func(path []string) {
		name := path[len(path)-1]
		at := places[name]
		if len(at.needs) > maxNeeds && !done[name] {
			at.fail(at.key, "a capability has at most %d; split it", maxNeeds)
		} else if !done[name] {
			for i, need := range at.needs {
				entity, capability, _ := strings.Cut(need, "/")
				_, declared := places[need]
				switch _, here := index[entity]; {
				case slices.Contains(path, need):
					at.fail(item(at.key, i), "these capabilities need each other: %s -> %s; break the cycle", strings.Join(path[slices.Index(path, need):], " -> "), need)
				case declared:
					visit(append(path, need))
				case (here || entity == "") && !slices.Contains(known[:hostsOwn], need):
					at.fail(item(at.key, i), "there is no capability %.130q%s", need, cmp.Or(ident.Suggest(need, known), "; write NAME, ENTITY/NAME, or /NAME for the host's"))
				case entity != "":
					if err := cmp.Or(ident.CheckName(entity), ident.CheckName(capability)); err != nil {
						at.check(item(at.key, i), fmt.Errorf("write ENTITY/NAME: %w", err))
					}
				}
			}
		}
		done[name] = true
	}
	for _, name := range known[hostsOwn:] {
		visit([]string{name})
	}
}
