package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
)

// Former is the embedded store that a host used before it began to join a fleet. Nothing writes to it any more.
type Former struct {
	Store  *store.Store
	Tables []store.Table // that are carried over as they are
	// Retire closes it and sets its file aside, once the fleet has its data.
	Retire func() error
}

// view returns the fleet of one that the host was, under the id that it has now.
func (o *Former) view(ctx context.Context, id string) (*View, error) {
	v, err := readView(ctx, o.Store)
	if err != nil {
		return nil, err
	}
	rename := func(host *string) {
		if *host == alone {
			*host = id
		}
	}
	for i := range v.Hosts {
		rename(&v.Hosts[i].ID)
	}
	for _, s := range v.Specs {
		rename(&s.Source)
	}
	for name, l := range v.Leases {
		rename(&l.Host)
		l.Wanted = ""
		v.Leases[name] = l
	}
	return v, nil
}

// Claims are the names that a host would bring to a fleet.
type Claims struct {
	Sole       []string `json:"sole"`       // pinned or applied, so that no other host may declare them
	Remembered []string `json:"remembered"` // they have memories
	// Restored says that its data comes from a backup, and is yet to be reviewed. It may be all of this very fleet's.
	Restored bool `json:"restored,omitempty"`
}

func claimsOf(ctx context.Context, c *configs.Config, own *View, embedded *store.Store) (claims Claims, err error) {
	for _, e := range c.Entities {
		if !e.Movable() {
			claims.Sole = append(claims.Sole, e.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own.Specs)) {
		if own.Specs[name].Source == "" {
			claims.Sole = append(claims.Sole, name)
		}
	}
	orders, err := Unreviewed(ctx, embedded)
	if claims.Restored = orders != nil; err == nil {
		claims.Remembered, err = loom.Remembered(ctx, embedded)
	}
	return claims, err
}

// check refuses claims that would merge two entities which only share a name.
func (c Claims) check(ctx context.Context, v *View, shared *store.Store) error {
	remembered, err := loom.Remembered(ctx, shared)
	received, carryErr := shared.Received(ctx)
	if err = cmp.Or(err, carryErr); err != nil {
		return err
	} else if c.Restored && (received || len(v.Hosts)+len(v.Gone) > 0) {
		return fault.Conflict.Errorf(`this host's data was restored from a backup, and the fleet's store is not empty; nothing was changed; ` +
			`start a new fleet with "rigctl fleet init", or point store.rqlite.urls at an empty cluster`)
	}
	declared := slices.DeleteFunc(slices.Clone(c.Sole), func(name string) bool { return v.Specs[name] == nil })
	mixed := slices.DeleteFunc(slices.Clone(c.Remembered), func(name string) bool { return v.Specs[name] == nil && !slices.Contains(remembered, name) })
	var causes []string
	if len(declared) > 0 {
		causes = append(causes, "the fleet already declares "+listed(declared)+"; rename or remove them here")
	}
	if len(mixed) > 0 {
		causes = append(causes, "this host has memories of "+listed(mixed)+", and the fleet has entities or memories under those names; "+
			"forget them here, or stop rigd and move shared.db away to join without this host's memory and mail")
	}
	if causes != nil {
		return fault.Conflict.Errorf("cannot import what this host has, and nothing was changed: %s", strings.Join(causes, "; and "))
	}
	return nil
}

func (f *Fleet) checkClaims(ctx context.Context, v *View) error {
	if begun, err := f.Store.Carrying(ctx, f.id); begun || err != nil {
		return err // what it has copied would now seem to be the fleet's
	}
	claims, err := claimsOf(ctx, f.config.Load(), f.View(), f.Former.Store)
	if err != nil {
		return err
	}
	return claims.check(ctx, v, f.Store)
}

func (f *Fleet) carry(ctx context.Context) error {
	return store.Carry(ctx, f.Former.Store, f.Store, f.id, f.Former.Tables, func(done, total int64) {
		f.withhold(Standing{Copying, fmt.Sprintf("this host is copying its data to it, and has done %d rows of %d", done, total), done, total})
	})
}

// inheritance returns the statements that give the fleet the host's specs and leases. They come last,
// so that no other host runs an entity, or writes to it, before all its memory is there.
func (f *Fleet) inheritance(ctx context.Context, fleet *View, counters map[string]int64) []store.Statement {
	own := f.View()
	statements := append(store.Advance(specsVersion, counters[specsVersion], counters[specsVersion]+1),
		store.Increment(leasesVersion), store.Increment(identity.Version))
	for name, s := range own.Specs {
		if fleet.Specs[name] == nil {
			statements = append(statements, s.save(ctx)...)
		}
	}
	for name, l := range own.Leases {
		if _, known := fleet.Leases[name]; !known && fleet.Specs[l.Entity] == nil {
			statements = append(statements, store.Set(l.fence().Counter, l.Epoch), l.save())
		}
	}
	return statements
}
