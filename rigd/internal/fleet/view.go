package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/mesh"
)

// Every host reads all the counters under this prefix at each pass. A table's version moves with each change to it.
const (
	watched       = "fleet/"
	hostsVersion  = watched + "hosts"
	specsVersion  = watched + "specs"
	leasesVersion = watched + "leases"
)

// beatCounter moves at each renewal of a host's leases, and memberCounter is 1 while it is in the fleet.
func beatCounter(id string) string   { return watched + "beat/" + id }
func memberCounter(id string) string { return "member/" + id }

// Schema returns the tables, which belong in the shared store.
func Schema() store.Schema {
	return store.Schema{Name: "fleet", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE hosts (id TEXT PRIMARY KEY, name TEXT NOT NULL, state TEXT NOT NULL, voter INTEGER NOT NULL, report TEXT NOT NULL) STRICT`,
		`CREATE UNIQUE INDEX hosts_by_name ON hosts (name) WHERE state != 'gone'`,
		`CREATE TABLE specs (name TEXT PRIMARY KEY, source TEXT NOT NULL, spec TEXT NOT NULL) STRICT`,
		// A row is never deleted, so that an epoch is never used twice.
		`CREATE TABLE leases (
			entity TEXT NOT NULL, instance INTEGER NOT NULL, epoch INTEGER NOT NULL, host TEXT NOT NULL, wanted TEXT NOT NULL,
			term INTEGER NOT NULL, standing TEXT NOT NULL, PRIMARY KEY (entity, instance)) STRICT`,
		`CREATE TABLE invitations (hash TEXT PRIMARY KEY, expires_at INTEGER NOT NULL, used_by TEXT) STRICT`,
	}}}}
}

// CacheSchema returns the table in which a host keeps its view, which belongs in the host store.
func CacheSchema() store.Schema {
	return store.Schema{Name: "view", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE view (part TEXT PRIMARY KEY, member TEXT NOT NULL, value TEXT NOT NULL) STRICT`,
	}}}}
}

// HostState is how far a host takes part.
type HostState string

// The states.
const (
	Active  HostState = "active"
	Drained HostState = "drained" // it holds no leases
	Leaving HostState = "leaving" // nor a vote
	Gone    HostState = "gone"
)

// Host is a member of the fleet.
type Host struct {
	ID    string
	Name  string
	State HostState
	Voter bool // its rqlited is meant to vote
	Report
}

// Report is what a host says of itself.
type Report struct {
	Address  string     `json:"address,omitempty"` // for gossip; empty if it has none
	Listen   string     `json:"listen,omitempty"`  // its API on loopback
	TLS      string     `json:"tls,omitempty"`     // its tls.listen, if it has one
	BacksUp  bool       `json:"backs_up,omitempty"`
	People   []string   `json:"people,omitempty"`   // those whom its bot gives an inbox
	Notifies bool       `json:"notifies,omitempty"` // it has receivers for alerts
	Version  string     `json:"version"`
	Marks    mesh.Marks `json:"marks,omitzero"`
	// Fitness has each movable entity that names the host, with what keeps it from running there, or "".
	Fitness map[string]string `json:"fitness,omitempty"`
	// Seconds are the movable entities that its file declares too, whose source is another's.
	Seconds []string   `json:"seconds,omitempty"`
	Loom    LoomReport `json:"loom,omitzero"`
}

// Spec is a registered name.
type Spec struct {
	Source string // the id of the host whose file declares it, or empty if it was applied
	configs.Entity
}

// Concerns reports whether the entity is pinned to a host, or names it.
func (s *Spec) Concerns(h Host) bool {
	return slices.Contains(s.Hosts, h.Name) || !s.Movable() && s.Source == h.ID
}

// Lease is the right to run one instance of a movable entity.
type Lease struct {
	Entity   string
	Instance int
	Epoch    int64  // zero if it has never been held
	Host     string // the holder's id; empty while it is free
	Wanted   string // the id of the host that it is being moved to, or one of the two below
	Term     int64  // in milliseconds; no keeper's deadline is further off than this
	Standing entities.Standing
}

// A holder gives up a lease that is wanted by one of these, and leaves its standing as it is.
const (
	nobody    = "nobody"    // a person has stopped the instance while its holder did not answer
	elsewhere = "elsewhere" // it was held from another place; see place.go
)

// LeaseName names an instance's lease.
func LeaseName(entity string, instance int) string { return entity + "/" + strconv.Itoa(instance) }

// RunFence is the right of a run to write, which ends when its lease changes hands.
func RunFence(entity string, instance int, epoch int64) store.Fence {
	return store.Fence{Counter: "epoch/" + LeaseName(entity, instance), Value: epoch}
}

func (l Lease) name() string        { return LeaseName(l.Entity, l.Instance) }
func (l Lease) term() time.Duration { return time.Duration(l.Term) * time.Millisecond }

// View is the fleet's tables at one time. It is never changed, only replaced.
type View struct {
	Hosts  []Host // by name; none is gone
	Gone   []string
	Specs  map[string]*Spec
	Leases map[string]Lease // by name
}

// host returns the host with an id, or the zero Host.
func (v *View) host(id string) Host {
	h, _ := v.Host(id)
	return h
}

// Host returns the host with an id.
func (v *View) Host(id string) (Host, bool) { return v.find(func(h Host) bool { return h.ID == id }) }

// Named returns the host with a name.
func (v *View) Named(name string) (Host, bool) {
	return v.find(func(h Host) bool { return h.Name == name })
}

func (v *View) find(match func(Host) bool) (Host, bool) {
	if i := slices.IndexFunc(v.Hosts, match); i >= 0 {
		return v.Hosts[i], true
	}
	return Host{}, false
}

// Lease returns an instance's lease, which is free if it has no row.
func (v *View) Lease(entity string, instance int) Lease {
	l := v.Leases[LeaseName(entity, instance)]
	l.Entity, l.Instance = entity, instance
	return l
}

// HeldBy returns a host's leases, by name.
func (v *View) HeldBy(id string) (held []Lease) {
	for _, name := range slices.Sorted(maps.Keys(v.Leases)) {
		if v.Leases[name].Host == id {
			held = append(held, v.Leases[name])
		}
	}
	return held
}

func (v *View) hasMovables() bool {
	for _, s := range v.Specs {
		if s.Movable() {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(v.Leases)), func(l Lease) bool { return l.Host != "" })
}

func (v *View) readHosts(ctx context.Context, s *store.Store) error {
	all, err := store.Select(ctx, s, store.Current, store.SQL(`SELECT id, name, state, voter, report FROM hosts ORDER BY name`),
		func(h *Host) []any { return []any{&h.ID, &h.Name, &h.State, &h.Voter, store.JSON(&h.Report)} })
	v.Hosts, v.Gone = nil, nil
	for _, h := range all {
		if h.State == Gone {
			v.Gone = append(v.Gone, h.ID)
		} else {
			v.Hosts = append(v.Hosts, h)
		}
	}
	return err
}

func (v *View) readSpecs(ctx context.Context, s *store.Store) error {
	all, err := store.Select(ctx, s, store.Current, store.SQL(`SELECT source, spec FROM specs`), func(s *Spec) []any {
		s.Entity = configs.DefaultEntity() // for the keys that an older Rig did not write
		return []any{&s.Source, store.JSON(&s.Entity)}
	})
	v.Specs = make(map[string]*Spec, len(all))
	for i := range all {
		v.Specs[all[i].Name] = &all[i]
	}
	return err
}

const leaseColumns = `entity, instance, epoch, host, wanted, term, standing`

func (l *Lease) columns() []any {
	return []any{&l.Entity, &l.Instance, &l.Epoch, &l.Host, &l.Wanted, &l.Term, store.JSON(&l.Standing)}
}

func (v *View) readLeases(ctx context.Context, s *store.Store) error {
	all, err := store.Select(ctx, s, store.Current, store.SQL(`SELECT `+leaseColumns+` FROM leases`), (*Lease).columns)
	v.Leases = make(map[string]Lease, len(all))
	for _, l := range all {
		v.Leases[l.name()] = l
	}
	return err
}

// part is one table of a view.
type part struct {
	version string
	read    func(context.Context, *store.Store) error
	value   any // what the cache holds of it
}

func (v *View) parts() []part {
	return []part{{hostsVersion, v.readHosts, &v.Hosts}, {specsVersion, v.readSpecs, &v.Specs}, {leasesVersion, v.readLeases, &v.Leases}}
}

func readView(ctx context.Context, s *store.Store) (*View, error) {
	v := &View{}
	for _, p := range v.parts() {
		if err := p.read(ctx, s); err != nil {
			return nil, err
		}
	}
	return v, nil
}

var errNotMember = errors.New("the store does not count this host as a member")

// refresh reads the counters, and then the tables whose versions have moved.
func (f *Fleet) refresh(ctx context.Context) error {
	counters, err := f.Store.Counters(ctx, watched)
	if err != nil {
		return err
	}
	if fence := f.ownFence(); counters[fence.Counter] != fence.Value {
		return errNotMember
	}
	moved := func(version string) bool { return f.counters == nil || counters[version] != f.counters[version] }
	next, fresh := *f.View(), false
	for _, p := range next.parts() {
		if moved(p.version) {
			if err := p.read(ctx, f.Store); err != nil {
				return err
			}
			fresh = true
			f.remember(p)
		}
	}
	if moved(haltsVersion) {
		if err := f.readHalts(ctx); err != nil {
			return err
		}
	}
	if moved(identity.Version) {
		if err := f.Tokens.Refresh(ctx, f.Store); err != nil {
			return err
		}
		f.mu.Lock()
		f.delivered = nil // so that requests under way are checked against the tokens again
		f.mu.Unlock()
	}
	if f.counters = counters; fresh {
		f.view.Store(&next)
	}
	return nil
}

// remember keeps a part of the view for a start without quorum.
func (f *Fleet) remember(p part) {
	if f.Store.Remote() {
		f.Recorder.Record(journal.Entry{Statements: []store.Statement{
			store.SQL(`INSERT OR REPLACE INTO view VALUES (?, ?, ?)`, p.version, f.id, store.JSON(p.value)),
		}})
	}
}

// recall returns the view that the host had last.
func (f *Fleet) recall(ctx context.Context) (*View, error) {
	switch {
	case !f.Store.Remote():
		return readView(ctx, f.Store)
	case f.Former != nil:
		return f.Former.view(ctx, f.id)
	}
	v := &View{}
	for _, p := range v.parts() {
		if _, _, err := store.First(ctx, f.Host, store.Current, store.SQL(`SELECT value FROM view WHERE part = ? AND member = ?`, p.version, f.id),
			func(*struct{}) []any { return []any{store.JSON(p.value)} }); err != nil {
			return nil, err
		}
	}
	return v, nil
}
