package fleet

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/internal/store"
)

const (
	maxPublished = 500 // specs in one batch; the rest wait for the next pass
	// fitnessEvery is how often the host looks for the files that movable entities need.
	fitnessEvery = 3 * time.Second
)

// public returns what other hosts need of a spec. For a pinned entity that leaves out
// its command and environment, which stay on its host.
func public(e configs.Entity) configs.Entity {
	if e.Movable() {
		return e
	}
	out := configs.DefaultEntity()
	out.Name, out.Mode, out.Instances, out.Memory, out.Inbox, out.Grants = e.Name, e.Mode, e.Instances, e.Memory, e.Inbox, e.Grants
	out.Policy, out.Budgets, out.FileRoots, out.Work.Account = e.Policy, e.Budgets, e.FileRoots, e.Work.Account
	for _, c := range e.Capabilities {
		if c.Requires = (configs.Requires{}); c.Probe != nil {
			c.Probe = new(configs.Probe)
		}
		out.Capabilities = append(out.Capabilities, c)
	}
	for _, s := range e.Schedules {
		s.Precheck = nil
		out.Schedules = append(out.Schedules, s)
	}
	return out
}

// save also records in the ledger any change to what the entity may do.
func (s Spec) save(ctx context.Context) []store.Statement {
	return append(ledger.Authority(ctx, s.Name, ledger.Digest(s.Authority())),
		store.SQL(`INSERT OR REPLACE INTO specs VALUES (?, ?, ?)`, s.Name, s.Source, store.JSON(s.Entity)))
}

func deleteSpec(ctx context.Context, name string) []store.Statement {
	return append(ledger.Authority(ctx, name, ""), store.SQL(`DELETE FROM specs WHERE name = ?`, name))
}

// publishSpecs registers the names in the host's file, and gives up those that have left it.
// A pinned name is given up, or made movable, only when its runs have ended.
func (f *Fleet) publishSpecs(ctx context.Context) (wrote bool, err error) {
	v, declared := f.View(), map[string]bool{}
	var changes [][]store.Statement
	for _, own := range f.config.Load().Entities {
		declared[own.Name] = true
		want, row := Spec{f.id, public(own)}, v.Specs[own.Name]
		if free := row == nil || row.Source == f.id || v.orphaned(row); free && !reflect.DeepEqual(row, &want) && (!own.Movable() || !f.runner.Pins(own.Name)) {
			changes = append(changes, want.save(ctx))
		}
	}
	for name, row := range v.Specs {
		if row.Source != f.id || declared[name] || f.runner.Pins(name) {
			continue
		}
		if heir, ok := v.find(func(h Host) bool { return h.ID != f.id && row.Movable() && slices.Contains(h.Seconds, name) }); ok {
			changes = append(changes, Spec{heir.ID, row.Entity}.save(ctx)) // so that it never ceases to exist
		} else {
			changes = append(changes, deleteSpec(ctx, name))
		}
	}
	if len(changes) == 0 {
		return false, nil
	}
	version := f.counters[specsVersion]
	err = f.Store.Commit(ctx, append(store.Advance(specsVersion, version, version+1), slices.Concat(changes[:min(len(changes), maxPublished)]...)...)...)
	return err == nil, err
}

// reportConflicts leaves an event for each conflict that is new.
func (f *Fleet) reportConflicts(ctx context.Context) {
	conflicts := f.Conflicts()
	for _, c := range conflicts {
		if !slices.Contains(f.conflicts, c) {
			f.emit(ctx, event.SpecConflict, c.Entity, reason{Reason: c.Reason})
		}
	}
	f.conflicts = conflicts
}

// fitness is what the host last found of the movable entities that name it.
type fitness struct {
	problems map[string]string
	specs    map[string]*configs.Entity // that were checked
	at       time.Time
}

func (f *Fleet) checkFitness() {
	c := f.config.Load()
	next := fitness{specs: map[string]*configs.Entity{}, at: f.fitness.at}
	if time.Since(next.at) >= fitnessEvery {
		next.at, f.fitness.specs = time.Now(), nil
	}
	for name, spec := range f.inForce(f.View(), c) {
		if !slices.Contains(spec.Hosts, c.Host) {
			continue
		}
		if next.problems == nil {
			next.problems = map[string]string{}
		}
		if next.specs[name] = spec; f.fitness.specs[name] == spec {
			next.problems[name] = f.fitness.problems[name]
		} else if err := f.Check(*spec); err != nil {
			next.problems[name] = strings.ToValidUTF8(err.Error(), "\uFFFD")
		} else {
			next.problems[name] = ""
		}
	}
	f.fitness = next
}

func (f *Fleet) report() Report {
	c := f.config.Load()
	r := Report{Address: f.Address, Version: release.Version(), Marks: *f.marks.Load(), Fitness: f.fitness.problems, Loom: reportLoom(c), People: c.Telegram.Names()}
	if r.Listen, r.BacksUp, r.Notifies = c.Listen, c.Backup != nil, len(c.Alerts.Notices.To) > 0; c.TLS != nil {
		r.TLS = c.TLS.Listen
	}
	for _, own := range c.Entities {
		if row := f.View().Specs[own.Name]; own.Movable() && row != nil && row.Source != f.id {
			r.Seconds = append(r.Seconds, own.Name)
		}
	}
	return r
}

// publishHost brings the host's own row up to date.
func (f *Fleet) publishHost(ctx context.Context) (wrote bool, err error) {
	f.checkFitness() // the specs may have changed in this pass
	row, name := f.View().host(f.id), f.config.Load().Host
	if row.Name == name && reflect.DeepEqual(row.Report, f.report()) {
		return false, nil
	}
	err = f.Store.Commit(ctx, f.saveHost(), store.Increment(hostsVersion))
	return err == nil, err
}

func (f *Fleet) saveHost() store.Statement {
	m := f.Membership.Get()
	return store.SQL(`INSERT INTO hosts VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET name = excluded.name, report = excluded.report`,
		f.id, f.config.Load().Host, Active, m.Replica != nil && m.Replica.Voter, store.JSON(f.report()))
}
