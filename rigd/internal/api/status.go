package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

// recentlySeen is how long after its last call an external entity still reads idle, and not unknown.
const recentlySeen = 10 * time.Minute

func (a *API) status(ctx context.Context, c caller, in *Filter) (out client.Instances, err error) {
	shown, err := a.viewer(c, in.Entity)
	if err != nil {
		return out, err
	}
	rows := a.ownRows(shown)
	if !c.forwarded {
		hosts := a.hostsOf(in.Entity)
		if spec, _ := a.Roster.Spec(in.Entity); spec.Mode == configs.External {
			hosts = a.hostsOf("") // it may have called any
		}
		rows = a.fleetRows(shown, rows, gather(ctx, a, hosts, func(ctx context.Context, rig *client.Client) (client.Instances, error) {
			return rig.Status(ctx, in.Entity, client.Page{})
		}))
	}
	out.Entities, out.Paging, err = pageOf(rows, in.Paging, rowKey)
	return out, err
}

func rowKey(i client.Instance) string { return fmt.Sprintf("%s %06d %s", i.Name, i.Instance, i.Host) }

func sortRows(rows []client.Instance) []client.Instance {
	slices.SortStableFunc(rows, func(a, b client.Instance) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.Host, b.Host))
	})
	return rows
}

// ownRows returns what this host knows at first hand of the entities that shown selects.
func (a *API) ownRows(shown func(entity string) bool) []client.Instance {
	config, supervised := a.Roster.Config(), a.Entities.Status(shown)
	rows, covered := make([]client.Instance, 0, len(supervised)), make(map[string]bool, len(supervised))
	for _, s := range supervised {
		rows, covered[s.Entity] = append(rows, a.supervisedRow(s)), true
	}
	for _, c := range a.Fleet.Conflicts() {
		if !c.Movable && !covered[c.Entity] && shown(c.Entity) {
			covered[c.Entity] = true
			rows = append(rows, client.Instance{
				Name: c.Entity, Mode: string(configs.Service), State: "stopped", Reason: "conflict: " + c.Reason, Next: "starts here when the name is free",
			})
		}
	}
	declared := map[string]bool{}
	for i := range config.Entities {
		declared[config.Entities[i].Name] = true
	}
	for _, spec := range a.Roster.Entities() {
		seen := spec.Mode == configs.External && !a.Roster.LastSeen(spec.Name).IsZero()
		if (declared[spec.Name] && !spec.Movable() || seen) && !covered[spec.Name] && shown(spec.Name) {
			rows = append(rows, a.unsupervisedRows(&spec)...)
		}
	}
	for i := range rows {
		rows[i].Host = config.Host
	}
	return sortRows(rows)
}

func (a *API) supervisedRow(s entities.Status) client.Instance {
	row := client.Instance{
		Name: s.Entity, Instance: s.Instance, Mode: string(s.Mode), State: s.State, Since: known(s.Since),
		Reason: s.Reason, Next: s.Next, NextAt: known(s.NextAt), Run: s.Run, Restarts: new(s.Restarts), Ready: s.Ready,
	}
	if s.PID != 0 {
		row.PID = new(s.PID)
	}
	if vitals, sampled := a.Watchdog.Vitals(s.Run); sampled {
		if row.CPUPercent, row.RSSBytes = vitals.CPUPercent, new(vitals.RSSBytes); vitals.Wedged != "" && s.State == "running" {
			row.Reason, row.Wedged = row.Reason+"; wedged: "+vitals.Wedged, true
		}
	}
	return row
}

func (a *API) unsupervisedRows(spec *configs.Entity) (rows []client.Instance) {
	row := client.Instance{Name: spec.Name, Mode: string(spec.Mode), Restarts: new(0)}
	switch {
	case spec.Mode == configs.External:
		row.State, row.Reason, row.Next = "unknown", "external; never seen", "is seen when it calls with its token"
		if row.LastSeen = known(a.Roster.LastSeen(spec.Name)); row.LastSeen != nil {
			ago := time.Since(*row.LastSeen)
			if row.Reason = "external; last seen " + unit.Duration(ago) + " ago"; ago < recentlySeen {
				row.State = "idle"
			}
		}
	case spec.Instances == 0:
		row.State, row.Reason, row.Next = "stopped", "it has instances: 0", "runs when its spec gives it some"
	default:
		row.State, row.Reason, row.Next = "starting", "its name is not registered to this host yet", "starts once the shared store has confirmed the name"
	}
	for row.Instance = range max(spec.Instances, 1) {
		rows = append(rows, row)
	}
	return rows
}

// fleetRows puts the hosts' own rows together, and adds one for each instance that no host has spoken for.
func (a *API) fleetRows(shown func(string) bool, own []client.Instance, others answers[client.Instances]) []client.Instance {
	reported := map[string][]client.Instance{}
	for _, answer := range others.by {
		own = append(own, answer.Entities...)
	}
	for _, row := range own {
		name := fleet.LeaseName(row.Name, row.Instance)
		reported[name] = append(reported[name], row)
	}
	v := a.Fleet.View()
	for _, spec := range a.Roster.Entities() {
		if !shown(spec.Name) {
			continue
		}
		placements := a.placements(v, &spec, others.silent)
		for i := range max(spec.Instances, 1) {
			name := fleet.LeaseName(spec.Name, i)
			reported[name] = a.reconcile(v, &spec, i, reported[name], others.silent)
			for j := range reported[name] {
				reported[name][j].Hosts = placements
			}
		}
	}
	rows := make([]client.Instance, 0, len(own))
	for _, some := range reported {
		rows = append(rows, some...)
	}
	return sortRows(rows)
}

// reconcile returns the rows of one instance, given those that were reported.
func (a *API) reconcile(v *fleet.View, spec *configs.Entity, instance int, rows []client.Instance, silent map[string]string) []client.Instance {
	lease, id := v.Lease(spec.Name, instance), a.Fleet.ID()
	if registered := v.Specs[spec.Name]; spec.Movable() {
		id = lease.Host
	} else if registered != nil {
		id = registered.Source
	}
	host, _ := v.Host(id)
	row := client.Instance{Name: spec.Name, Instance: instance, Host: host.Name, Mode: string(spec.Mode)}
	spokenFor := slices.ContainsFunc(rows, func(r client.Instance) bool { return r.Host == host.Name })
	if spec.Mode == configs.External && slices.ContainsFunc(rows, func(r client.Instance) bool { return r.LastSeen != nil }) {
		latest := slices.MaxFunc(rows, func(a, b client.Instance) int {
			return cmp.Or(a.LastSeen, new(time.Time)).Compare(*cmp.Or(b.LastSeen, new(time.Time)))
		})
		latest.Host = cmp.Or(host.Name, latest.Host)
		return []client.Instance{latest}
	}
	if spec.Movable() && (spokenFor || silent[id] != "") { // a former holder that is cut off still waits for its lease
		rows = slices.DeleteFunc(rows, func(r client.Instance) bool { return r.Host != host.Name && r.PID == nil })
	}
	switch {
	case silent[id] != "":
		row.State, row.Reason, row.Since, row.Next = "unknown", silent[id], known(a.Fleet.Peer(host).HeardAt), "is shown when its host answers"
		if spec.Movable() {
			row.Next = "starts elsewhere if its lease of " + spec.Lease.String() + " runs out"
		}
	case len(rows) > 0:
		return rows
	case spec.Instances == 0:
		row.State, row.Reason, row.Next = "stopped", "it has instances: 0", "runs when its spec gives it some"
	case id != "" && host.Name == "":
		row.State, row.Reason, row.Next = "unknown", "its host was removed from the fleet", "starts elsewhere when its lease runs out"
	case id != "":
		row.State, row.Reason, row.Next = "starting", "its host is taking it up", "runs at once"
	case lease.Standing.Stopped:
		row.State, row.Reason, row.Next = "stopped", lease.Standing.Reason, fmt.Sprintf(`stays stopped until "rigctl start %s"`, spec.Name)
	default:
		row.State, row.Reason, row.Next = "starting", "no host holds its lease", "starts when a host takes it"
		if err := cmp.Or(a.Fleet.Shared.Outage(), a.Fleet.Obstacles(v, spec)); err != nil {
			row.Reason = err.Error()
		}
	}
	return append(rows, row)
}

func (a *API) placements(v *fleet.View, spec *configs.Entity, silent map[string]string) (all []client.Placement) {
	for _, name := range spec.Hosts {
		obstacle := a.Fleet.Obstacle(v, spec, name)
		if h, _ := v.Named(name); obstacle == "" && silent[h.ID] != "" { // gossip takes a few seconds to notice
			obstacle = "it does not answer"
		}
		all = append(all, client.Placement{Host: name, Eligible: obstacle == "", Reason: obstacle})
	}
	return all
}
