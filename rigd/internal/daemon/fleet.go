package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/mesh"
	"github.com/rig/rig/rigd/internal/replica"
	"github.com/rig/rig/rigd/internal/work"
)

// contactWait is how long a start waits for the shared store, so that the API does not open with refusals.
const contactWait = time.Second

// hint is what hosts gossip to each other.
type hint struct {
	agora.Hint
	Fleet bool `json:"fleet,omitempty"` // its tables have changed
}

// openMembership settles which store the host uses, and takes its ports for other hosts.
func (d *daemon) openMembership(ctx context.Context, c *configs.Config) (err error) {
	if d.membership, err = fleet.ReadMembership(d.dir.path); err != nil {
		return err
	}
	member, listen, advertise := d.membership.Get(), c.Fleet.Listen, cmp.Or(c.Fleet.Advertise, c.Fleet.Listen)
	switch external := c.Store.Rqlite != nil; {
	case member.Replica != nil:
		if err := d.checkManaged(ctx, c, member.Replica); err != nil {
			return err
		}
		listen, advertise = member.Replica.Listen, member.Replica.Advertise
	case external:
		if err := d.enrol(c); err != nil {
			return err
		}
	case member.Fleet != "":
		return errors.New("this host belongs to a fleet, whose store has its memory and mail, and the configuration names no store; " +
			`put store.rqlite back, or to start alone with none, run "rigd --stop-agents" and use an empty data directory`)
	case member.Copying:
		return fmt.Errorf("this host was copying its data to a fleet, and the configuration names no store; put store.rqlite back to finish, "+
			"or delete %s to go on alone and leave that part behind", d.membership.Path)
	default: // it may have begun to join one, and thought better of it
		if err := d.membership.Forget(); err != nil {
			return err
		}
		d.membership, err = fleet.ReadMembership(d.dir.path)
		return err
	}
	if listen == "" {
		return nil
	}
	d.address = advertise
	d.mesh, err = mesh.Open(ctx, mesh.Options{
		ID: d.membership.Get().ID, Listen: netip.MustParseAddrPort(listen), Advertise: netip.MustParseAddrPort(advertise),
		Ring: d.membership.Get().Ring, Log: d.Log, Now: time.Now, Heed: d.heed,
	})
	if err == nil {
		d.onClose(d.mesh.Close)
	}
	return err
}

func (d *daemon) checkManaged(ctx context.Context, c *configs.Config, node *replica.Settings) error {
	_, listenErr := configs.ParseFleetAddress(node.Listen)
	_, advertiseErr := configs.ParseFleetAddress(node.Advertise)
	switch {
	case cmp.Or(listenErr, advertiseErr) != nil || d.membership.Get().Ring.Uses == "":
		return fmt.Errorf("%s is damaged; restore it, or delete it and join the fleet afresh", d.membership.Path)
	case c.Store.Rqlite != nil:
		return fmt.Errorf(`this host is in a fleet whose rqlite Rig manages; remove store.rqlite from the configuration, or run "rigctl fleet leave" first`)
	case c.Fleet.Listen != "" && (c.Fleet.Listen != node.Listen || cmp.Or(c.Fleet.Advertise, c.Fleet.Listen) != node.Advertise):
		return fmt.Errorf("the fleet knows this host as %s, and that cannot change; put fleet.listen back, or leave the fleet and join it again", node.Advertise)
	}
	program, err := replica.Find(ctx)
	if err != nil {
		d.Log.Error().Err(err).Str("program", node.Program).Msg("going on with the rqlited that was found before")
		return nil
	}
	return d.membership.Update(func(m *fleet.Member) { m.Replica.Program = program })
}

// enrol gives a host on someone else's rqlite an id, and the secret in its file.
func (d *daemon) enrol(c *configs.Config) error {
	secret, err := fleetSecret(c)
	if err != nil {
		return err
	}
	return d.membership.Update(func(m *fleet.Member) {
		if m.Alone() {
			m.ID = ident.New()
		}
		if m.Ring.Wants = secret; secret == "" {
			m.Ring = mesh.Ring{}
		} else if m.Fleet == "" || m.Ring.Uses == "" {
			m.Ring = mesh.RingOf(secret)
		}
	})
}

// fleetSecret is empty if the configuration names none.
func fleetSecret(c *configs.Config) (mesh.Secret, error) {
	if c.Fleet.SecretFile == "" {
		return "", nil
	}
	return mesh.ReadSecret(string(c.Fleet.SecretFile))
}

// openFleet is the last step that can refuse a start.
func (d *daemon) openFleet(ctx context.Context, c *configs.Config) (err error) {
	var checker entities.Checker
	d.fleet, err = fleet.Open(ctx, c, fleet.Options{
		Membership: d.membership, Store: d.direct, Shared: d.shared, Schemas: sharedSchemas(), Host: d.host, Recorder: d.recorder,
		Tokens: d.tokens, Mesh: d.mesh, Address: d.address, Cluster: d.rqlite, Former: d.former, Log: d.Log,
		Check: func(spec configs.Entity) error {
			return checker.Check(spec, os.Environ(), d.roster.Config().Private())
		},
		Drained: func() bool { return d.spool.Waiting() == 0 },
		Handover: func(ctx context.Context, lease string) []store.Statement {
			return append(agora.ReleaseLease(ctx, lease), work.CloseLease(ctx, lease)...)
		},
		Nudge: func() { d.gossip(hint{Fleet: true}) },
	})
	if err != nil {
		return err
	}
	if d.mesh != nil {
		d.agora.SendHints(func(h agora.Hint) { d.gossip(hint{Hint: h}) })
		d.heeding.Store(true)
		calls := http.NewServeMux()
		d.fleet.Route(calls)
		calls.HandleFunc("/v1/", d.serveForwarded)
		d.spawn(ctx, func(ctx context.Context) { d.mesh.Serve(ctx, calls) })
		d.spawn(ctx, d.mesh.Run)
	}
	if d.membership.Get().Replica != nil {
		return d.fleet.PrepareReplica() // its store may need this very host's rqlited, which is started next
	}
	if err := d.fleet.Admit(ctx); err != nil {
		return fmt.Errorf("cannot join the fleet: %w", err)
	}
	return nil
}

func (d *daemon) serveForwarded(w http.ResponseWriter, r *http.Request) {
	select {
	case <-d.serving:
		d.api.ServeForwarded(w, r)
	case <-r.Context().Done():
	}
}

func (d *daemon) gossip(h hint) {
	if d.mesh != nil {
		text, _ := json.Marshal(h) // plain data always marshals
		d.mesh.Hint(text)
	}
}

func (d *daemon) heed(text []byte) {
	var h hint
	if !d.heeding.Load() || json.Unmarshal(text, &h) != nil {
		return
	}
	if d.agora.Heed(h.Hint); h.Fleet {
		d.fleet.Wake()
	}
}

// runFleet starts the fleet's loops, and gives its first pass a moment.
func (d *daemon) runFleet(ctx context.Context) {
	d.fleet.Attach(d.entities, d.assigned)
	d.spawn(ctx, d.fleet.Run)
	if d.mesh != nil {
		d.spawn(ctx, d.fleet.Tend)
		d.spawn(ctx, d.fleet.SpreadHalts)
	}
	if d.shared.Remote() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, contactWait)
		defer cancel()
		_ = d.fleet.Await(ctx, func(*fleet.View) bool { return d.fleet.Standing().Phase == fleet.Ready })
	}
	_ = d.fleet.Sync(ctx) // what is wrong shows in the fleet's standing
}

// assigned puts an assignment in force.
func (d *daemon) assigned(a fleet.Assignment) {
	d.roster.Set(a.Config, a.Known, a.Loom)
	d.api.Recheck()
	d.entities.Apply(a.Assignment)
	d.declare(a)
	d.agora.Reconsider()
	d.bell.Ring()
	d.sweepSoon()
}
