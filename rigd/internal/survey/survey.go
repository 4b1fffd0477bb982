// Package survey says what is true of the fleet's capabilities and what is wrong with it, as far as one host can
// tell. The gauges, the API and the alerts all read it, so they cannot disagree. Everything is worked out when it is asked for.
package survey

import (
	"cmp"
	"slices"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/roster"
	"github.com/rig/rig/watchdog"
)

// Survey is one host's.
type Survey struct {
	Roster    *roster.Roster
	Fleet     *fleet.Fleet
	Entities  *entities.Host
	Watchdog  *watchdog.Watchdog
	Proofs    *watchdog.Capabilities
	Agora     *agora.Agora
	Turning   func() error
	FreeBytes func() (int64, error)
}

// Own returns the capabilities that this host knows at first hand.
func (s *Survey) Own() (rows []client.Capability) {
	host, troubles := s.Roster.Config().Host, s.troubles()
	for _, c := range s.Proofs.List(time.Now()) {
		row := declared(host, c.Entity, c.Capability)
		row.State, row.Up, row.Due, row.Configured = string(c.State), c.State == watchdog.Proven, c.Due, c.Configured
		if row.Evidence, row.Reason = c.Evidence, c.Reason; !c.ProvenAt.IsZero() {
			row.LastProof = new(c.ProvenAt.UTC().Truncate(time.Millisecond))
		}
		if down(row) {
			row.Reason += troubles[c.Entity]
		}
		rows = append(rows, row)
	}
	return rows
}

// troubles says, for each entity of which no instance here can work, why not.
func (s *Survey) troubles() map[string]string {
	troubles := map[string]string{}
	for _, i := range s.Entities.Status(func(entity string) bool { return entity != "" }) {
		if _, seen := troubles[i.Entity]; i.State == "running" || i.State == "idle" {
			troubles[i.Entity] = ""
		} else if !seen {
			troubles[i.Entity] = "; " + i.Entity + " is " + i.State + ": " + i.Reason
		}
	}
	return troubles
}

func declared(host, entity string, c configs.Capability) client.Capability {
	row := client.Capability{Host: host, Entity: entity, Name: c.Name, Within: client.Duration(c.Within), Source: c.Source(), Needs: c.NeedsOf(entity)}
	if entity == "" {
		row.Source = "host"
	} else if row.Source != "agent" && row.Source != "probe" && !slices.Contains(row.Needs, "/agora") {
		row.Needs = append(row.Needs, "/agora")
	}
	row.Probed = row.Source != "agent"
	return row
}

// Unheard returns the other hosts that gossip does not hear, by id, each with for how long.
func (s *Survey) Unheard() map[string]string {
	silent := map[string]string{}
	for _, h := range s.Fleet.Others() {
		if !s.Fleet.Alive(h) {
			silent[h.ID] = s.Fleet.Silence(h)
		}
	}
	return silent
}

// Absent returns the capabilities that nobody speaks for, so that none vanishes: those on the silent
// hosts, and those of movable entities that no host holds, which are given as this host's.
func (s *Survey) Absent(silent map[string]string, withUnplaced bool) (rows []client.Capability) {
	v, halts := s.Fleet.View(), s.Fleet.Halts()
	add := func(host, entity string, capabilities []configs.Capability, stopped bool, why string) {
		for _, c := range capabilities {
			row := declared(host, entity, c)
			if row.State, row.Due, row.Reason = string(watchdog.Stale), true, why; stopped {
				row.State, row.Due, row.Reason = string(watchdog.Paused), false, "its entity is stopped on purpose"
			}
			rows = append(rows, row)
		}
	}
	for _, h := range v.Hosts {
		if why := silent[h.ID]; why != "" {
			add(h.Name, "", hostCapabilities(h), false, why)
		}
	}
	for name, spec := range v.Specs {
		if len(spec.Capabilities) == 0 {
			continue
		}
		_, halted := halts.Of(name)
		holders, stopped := placement(v, spec)
		stopped = (stopped || halted) && spec.Mode != configs.External
		for _, h := range holders {
			if why := silent[h.ID]; why != "" {
				add(h.Name, name, spec.Capabilities, stopped, why)
			}
		}
		if len(holders) == 0 && spec.Movable() && withUnplaced {
			add(s.Roster.Config().Host, name, spec.Capabilities, stopped, "no host runs its entity")
		}
	}
	return rows
}

// placement returns the hosts that have an entity, and whether all its instances are known to be stopped.
func placement(v *fleet.View, spec *fleet.Spec) (holders []fleet.Host, stopped bool) {
	ids := []string{spec.Source}
	if stopped = spec.Movable() || spec.Instances == 0; spec.Movable() {
		ids = nil
		for i := range spec.Instances {
			lease := v.Lease(spec.Name, i)
			ids, stopped = append(ids, lease.Host), stopped && lease.Standing.Stopped
		}
	}
	return slices.DeleteFunc(slices.Clone(v.Hosts), func(h fleet.Host) bool { return !slices.Contains(ids, h.ID) }), stopped
}

func hostCapabilities(h fleet.Host) (all []configs.Capability) {
	for _, name := range configs.HostCapabilities() {
		all = append(all, configs.Capability{Name: name})
	}
	if h.BacksUp {
		all = append(all, configs.Capability{Name: "backup"})
	}
	return all
}

// Key orders capabilities, and tells them apart.
func Key(c client.Capability) string { return c.Entity + " " + c.Host + " " + c.Name }

// Merge sorts rows and names the causes of those that are down. Of two rows for the same thing, the first stays.
func Merge(lists ...[]client.Capability) []client.Capability {
	rows := slices.Concat(lists...)
	slices.SortStableFunc(rows, func(a, b client.Capability) int { return cmp.Compare(Key(a), Key(b)) })
	rows = slices.CompactFunc(rows, func(a, b client.Capability) bool { return Key(a) == Key(b) })
	explain(rows)
	return rows
}
