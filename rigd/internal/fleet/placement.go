package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rig/rig/configs"
)

const (
	// gathering is how long a new instance waits for a host that has yet to appear, so
	// that the first host of a fleet to start does not take them all.
	gathering = 5 * time.Second
	// courtesy is how long past one tick a vacancy is left to the host that should take it.
	courtesy = 500 * time.Millisecond
	// movePatience is how long a lease that is being moved waits for its new host.
	movePatience = 10 * time.Second
	// reprieve is the time that holders get to renew when the store comes back, since they lost it too.
	reprieve = 3 * time.Second
)

// watch is since when the host has seen a lease, and its holder's beat, stand still.
type watch struct {
	epoch, beat int64
	term        time.Duration
	since       time.Time
}

// vacancy is a lease that may be taken.
type vacancy struct {
	Lease
	spec *configs.Entity
	age  time.Duration
}

// Obstacle says why a host cannot be given an instance of an entity now, or returns "".
func (f *Fleet) Obstacle(v *View, spec *configs.Entity, name string) string {
	h, member := v.Named(name)
	problem, checked := h.Fitness[spec.Name]
	switch {
	case !member:
		return "it is not in the fleet"
	case h.State != Active:
		return "it is " + string(h.State)
	case !f.Alive(h):
		return "it does not answer"
	case !checked:
		return "it has yet to look for the entity's files"
	}
	return problem
}

// Alternatives returns the names of the hosts, other than the one with an id, that can be given an instance now.
func (f *Fleet) Alternatives(v *View, spec *configs.Entity, id string) []string {
	return slices.DeleteFunc(slices.Clone(spec.Hosts), func(name string) bool { return name == v.host(id).Name || f.Obstacle(v, spec, name) != "" })
}

// vacantSince returns when a lease became, or will become, free to take.
func (f *Fleet) vacantSince(l Lease, now time.Time, watches map[string]watch) time.Time {
	w := watch{epoch: l.Epoch, beat: f.counters[beatCounter(l.Host)], term: l.term(), since: now}
	if old, ok := f.watches[l.name()]; ok && old.epoch == w.epoch && old.beat == w.beat && old.term == w.term {
		w = old
	}
	if watches[l.name()] = w; l.Host == "" {
		return w.since
	}
	return slices.MaxFunc([]time.Time{w.since.Add(w.term), f.contactSince.Add(reprieve)}, time.Time.Compare)
}

// vacancies returns the leases that may be taken, and those that have run out and that nobody needs.
func (f *Fleet) vacancies(v *View, specs map[string]*configs.Entity, next *time.Time) (vacant []vacancy, abandoned []Lease) {
	leases := map[string]Lease{}
	maps.Copy(leases, v.Leases)
	for name, spec := range specs {
		if row := v.Specs[name]; spec.Movable() && row != nil && row.Movable() {
			for i := range spec.Instances {
				leases[LeaseName(name, i)] = v.Lease(name, i)
			}
		}
	}
	now, watches := time.Now(), map[string]watch{}
	for _, name := range slices.Sorted(maps.Keys(leases)) {
		l, spec := leases[name], specs[leases[name].Entity]
		needed := covers(spec, l) && v.Specs[l.Entity] != nil && v.Specs[l.Entity].Movable()
		if l.Host == f.id || l.Host == "" && !needed {
			continue
		}
		switch since := f.vacantSince(l, now, watches); {
		case since.After(now):
			*next = slices.MinFunc([]time.Time{*next, since}, time.Time.Compare)
		case needed:
			vacant = append(vacant, vacancy{l, spec, now.Sub(since)})
		default:
			abandoned = append(abandoned, l)
		}
	}
	f.watches = watches
	return vacant, abandoned
}

// fillVacancies returns the host's share of the changes that vacant leases call for.
//
// Every host works out the same placement from the same view, and takes what falls to
// itself. What is left untaken, because views differ or a host is stuck, anyone may take.
func (f *Fleet) fillVacancies(ctx context.Context, v *View, specs map[string]*configs.Entity, next *time.Time) (changes []change) {
	vacant, abandoned := f.vacancies(v, specs, next)
	for _, l := range abandoned {
		changes = append(changes, change{statements: append(f.silence(l), f.release(ctx, l, l.Standing, obsolete)...)})
	}
	if len(vacant) == 0 {
		return changes
	}
	self, load := v.host(f.id), loadOf(v)
	for _, vacancy := range vacant {
		chosen, reserved := f.choose(v, vacancy, load)
		load.add(chosen, vacancy.Entity)
		problem, named := f.fitness.problems[vacancy.Entity]
		switch {
		case !named || problem != "" || self.State != Active || f.closing.Load():
		case chosen == self.Name || vacancy.age >= reserved:
			changes = append(changes, f.acquire(ctx, v, vacancy))
		default:
			*next = slices.MinFunc([]time.Time{*next, time.Now().Add(reserved - vacancy.age)}, time.Time.Compare)
		}
	}
	return changes
}

// choose returns the host that should take a vacancy, and up to what age it is reserved for that one.
func (f *Fleet) choose(v *View, vacant vacancy, load load) (name string, reserved time.Duration) {
	if wanted, ok := v.Host(vacant.Wanted); ok && vacant.age < movePatience && f.Obstacle(v, vacant.spec, wanted.Name) == "" {
		return wanted.Name, movePatience
	}
	able := f.Alternatives(v, vacant.spec, vacant.Host)
	candidates := able
	if reserved = v.tick() + courtesy; vacant.Epoch == 0 {
		reserved += gathering
	}
	if vacant.Epoch == 0 && vacant.age < gathering {
		for _, name := range vacant.spec.Hosts {
			if h, member := v.Named(name); !slices.Contains(able, name) && (!member || h.State == Active && h.Fitness[vacant.Entity] == "") {
				candidates = append(candidates, name)
			}
		}
	}
	return load.least(candidates, vacant.Entity), reserved
}

// load counts leases by the names of their host and entity. The empty entity stands for all.
type load map[[2]string]int

func loadOf(v *View) load {
	l := load{}
	for _, lease := range v.Leases {
		if lease.Host != "" {
			l.add(v.host(lease.Host).Name, lease.Entity)
		}
	}
	return l
}

func (l load) add(host, entity string) {
	l[[2]string{host, entity}]++
	l[[2]string{host, ""}]++
}

// least returns the host with the fewest instances of the entity, then with the fewest of all, then the first.
func (l load) least(hosts []string, entity string) string {
	if len(hosts) == 0 {
		return ""
	}
	return slices.MinFunc(hosts, func(a, b string) int {
		return cmp.Or(l[[2]string{a, entity}]-l[[2]string{b, entity}], l[[2]string{a, ""}]-l[[2]string{b, ""}])
	})
}
