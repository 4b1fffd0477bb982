package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

// recentlySeen is how long after its last call an external entity still reads idle, and not unknown.
const recentlySeen = 10 * time.Minute

// Instances returns the status of the entities that shown selects, by name and number.
func (a *API) Instances(shown func(entity string) bool) []client.Instance {
	config, rows := a.Roster.Config(), []client.Instance{}
	supervised := map[string]bool{}
	for _, s := range a.Entities.Status(shown) {
		rows, supervised[s.Entity] = append(rows, a.supervisedRow(s)), true
	}
	for i := range config.Entities {
		if spec := &config.Entities[i]; spec.Instances == 0 && !supervised[spec.Name] && shown(spec.Name) {
			rows = append(rows, a.unsupervisedRow(spec))
		}
	}
	for i := range rows {
		rows[i].Host = config.Host
	}
	slices.SortStableFunc(rows, func(a, b client.Instance) int { return cmp.Compare(a.Name, b.Name) })
	return rows
}

func (a *API) supervisedRow(s entities.Status) client.Instance {
	row := client.Instance{
		Name: s.Entity, Instance: s.Instance, Mode: string(configs.Service), State: s.State, Since: known(s.Since),
		Reason: s.Reason, Next: s.Next, NextAt: known(s.NextAt), Run: s.Run, Restarts: s.Restarts,
	}
	if s.PID != 0 {
		row.PID = &s.PID
	}
	if vitals, sampled := a.Watchdog.Vitals(s.Run); sampled {
		if row.CPUPercent, row.RSSBytes = vitals.CPUPercent, &vitals.RSSBytes; vitals.Wedged != "" && s.State == "running" {
			row.Reason += "; wedged: " + vitals.Wedged
		}
	}
	return row
}

func (a *API) unsupervisedRow(spec *configs.Entity) client.Instance {
	row := client.Instance{Name: spec.Name, Mode: string(spec.Mode)}
	if spec.Mode != configs.External {
		row.State, row.Reason, row.Next = "stopped", "it has instances: 0", "runs when a reload gives it some"
		return row
	}
	row.State, row.Reason, row.Next = "unknown", "external; never seen", "is seen when it calls with its token"
	if row.LastSeen = known(a.Roster.LastSeen(spec.Name)); row.LastSeen != nil {
		ago := time.Since(*row.LastSeen)
		if row.Reason = "external; last seen " + unit.Duration(ago) + " ago"; ago < recentlySeen {
			row.State = "idle"
		}
	}
	return row
}
