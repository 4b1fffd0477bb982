package fleet

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/rigd/internal/replica"
)

// Assignment is what the fleet means for one host.
type Assignment struct {
	entities.Assignment
	Config *configs.Config
	Known  []configs.Entity // every entity of the fleet, by name
	Loom   configs.Loom
}

// Declare puts a new configuration in force, as far as that needs no shared store.
func (f *Fleet) Declare(c *configs.Config) {
	f.config.Store(c)
	f.assign()
	f.Wake()
}

// Assignment returns the host's assignment now.
func (f *Fleet) Assignment() Assignment {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.assignment()
}

// assign delivers the assignment if more has changed than the leases' deadlines, and passes those on.
func (f *Fleet) assign() {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.assignment()
	timeless := a
	timeless.Leases = slices.Clone(a.Leases)
	for i := range timeless.Leases {
		timeless.Leases[i].Until = 0
	}
	if f.delivered == nil || f.delivered.Config != a.Config || !reflect.DeepEqual(*f.delivered, timeless) {
		f.delivered = &timeless
		f.deliver(a)
	}
	f.runner.Renew(a.Leases)
	close(f.changed)
	f.changed = make(chan struct{})
}

// assignment needs f.mu.
func (f *Fleet) assignment() Assignment {
	v, a := f.View(), Assignment{Config: f.config.Load()}
	a.Loom, a.Halts = f.loom(v, a.Config), f.Halts()
	leased, leasedHere := map[string]bool{}, map[string]bool{}
	for _, l := range v.Leases {
		leased[l.Entity] = leased[l.Entity] || l.Host != ""
	}
	for _, l := range v.HeldBy(f.id) {
		h := f.holdings[l.name()].under(l.Epoch)
		a.Leases = append(a.Leases, entities.Lease{Entity: l.Entity, Instance: l.Instance, Epoch: l.Epoch, Until: h.until, Leaving: h.leaving != "", Standing: l.Standing})
		leasedHere[l.Entity] = true
	}
	specs := f.inForce(v, a.Config)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		spec, row := specs[name], v.Specs[name]
		// A name changes from pinned to movable, or back, only once the runs of its former kind have ended.
		registered := row != nil && row.Movable() == spec.Movable()
		ours := row != nil && row.Source == f.id
		if a.Known = append(a.Known, *spec); spec.Movable() && registered && leasedHere[name] ||
			!spec.Movable() && !leased[name] && (registered && ours || !f.Store.Remote() && (row == nil || ours)) {
			a.Specs = append(a.Specs, *spec)
		}
	}
	a.Private = a.Config.Private(a.Known...)
	if f.displaced.Load() {
		a.Specs, a.Leases = nil, nil
	}
	if m := f.Membership.Get(); m.Replica != nil {
		a.Replica, a.ReplicaRevision = f.Node().Spec(*m.Replica, m.Ring)
	}
	return a
}

// Node returns the host's own rqlited, in a managed fleet.
func (f *Fleet) Node() replica.Node { return replica.Node{ID: f.id, Dir: f.Membership.replicaDir()} }

// inForce returns the spec of each entity as this host has to take it: its own file's,
// unless the name has another source that says otherwise.
func (f *Fleet) inForce(v *View, c *configs.Config) map[string]*configs.Entity {
	specs := make(map[string]*configs.Entity, len(v.Specs))
	for name, row := range v.Specs {
		if row.Source != f.id || row.Movable() {
			specs[name] = &row.Entity
		}
	}
	for i := range c.Entities {
		if own := &c.Entities[i]; f.conflict(v, own) == "" {
			specs[own.Name] = own
		}
	}
	return specs
}

// Conflict is a name that this host's file declares in vain.
type Conflict struct {
	Entity  string
	Reason  string
	Movable bool // in this host's file
}

// Conflicts returns the host's conflicts, by name.
func (f *Fleet) Conflicts() (all []Conflict) {
	v, c := f.View(), f.config.Load()
	for i := range c.Entities {
		if why := f.conflict(v, &c.Entities[i]); why != "" {
			all = append(all, Conflict{c.Entities[i].Name, why, c.Entities[i].Movable()})
		}
	}
	slices.SortFunc(all, func(a, b Conflict) int { return cmp.Compare(a.Entity, b.Entity) })
	return all
}

// conflict says why a spec in this host's file does not count, or returns "". Several
// files may declare a movable entity, if they differ in nothing but their paths. Its file_roots are
// part of what it may do, and must be the same.
func (f *Fleet) conflict(v *View, own *configs.Entity) string {
	switch row := v.Specs[own.Name]; {
	case row == nil || row.Source == f.id || v.orphaned(row):
		return ""
	case row.Source == "":
		return `the name was applied for the whole fleet; remove it from this host's file, or with "rigctl remove"`
	case !row.Movable() || !own.Movable():
		return "host " + v.host(row.Source).Name + " declares the name; rename it in one of the two files, or remove it from one"
	case !reflect.DeepEqual(pathless(row.Entity), pathless(*own)):
		return "host " + v.host(row.Source).Name + " declares it otherwise, and that spec is in force; make the two files agree"
	}
	return ""
}

// orphaned reports whether a spec's host has left the fleet, so that any file or apply may take the name.
func (v *View) orphaned(s *Spec) bool { return s.Source != "" && slices.Contains(v.Gone, s.Source) }

func pathless(e configs.Entity) configs.Entity {
	p := &e.Process
	p.Dir, p.EnvFiles, p.Secrets = "", make([]configs.Path, len(p.EnvFiles)), maps.Clone(p.Secrets)
	for name := range p.Secrets {
		p.Secrets[name] = ""
	}
	e.Native.Workflows, e.Native.Skills, e.Work.Model = nil, nil, slices.Clone(e.Work.Model)
	for i := range e.Work.Model {
		e.Work.Model[i].KeyFile = ""
	}
	e.Schedules = slices.Clone(e.Schedules)
	for i, s := range e.Schedules {
		if s.Webhook != nil {
			e.Schedules[i].Webhook = new(configs.Webhook)
		}
	}
	return e
}
