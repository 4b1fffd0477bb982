package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/mesh"
	"github.com/rig/rig/rigd/internal/replica"
)

// A host changes stores by writing down what it is to become and starting its daemon afresh,
// which disturbs no agent. So there is one way into a fleet, and a crash on it is harmless.

const (
	defaultFleetPort = 7421
	// partingWait bounds what a host that is going down still does for its fleet.
	partingWait = 5 * time.Second
)

// Found implements [api.Daemon].
func (d *daemon) Found(ctx context.Context, listen string) error {
	return d.becomeManaged(ctx, listen, privateAddress, func(node replica.Settings) error {
		secret, err := fleetSecret(d.roster.Config())
		if err != nil {
			return fault.Conflict.Errorf("%w", err)
		}
		return d.fleet.Found(node, cmp.Or(secret, mesh.NewSecret()))
	})
}

// Join implements [api.Daemon].
func (d *daemon) Join(ctx context.Context, token, listen string) error {
	invitation, err := fleet.ParseInvitation(token)
	if err != nil {
		return err
	}
	return d.becomeManaged(ctx, listen, func() (netip.Addr, error) { return addressToward(ctx, invitation.Address) },
		func(node replica.Settings) error { return d.fleet.Join(ctx, node, invitation) })
}

func (d *daemon) becomeManaged(ctx context.Context, listen string, guess func() (netip.Addr, error), enter func(replica.Settings) error) error {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	if !d.membership.Get().Alone() {
		return fault.Conflict.Errorf(`this host is in a fleet already, or is joining one; see "rigctl fleet"`)
	}
	node, err := d.addresses(listen, guess)
	if err != nil {
		return err
	}
	if node.Program, err = replica.Find(ctx); err != nil {
		return err
	}
	if err := checkPorts(ctx, node.Listen); err != nil {
		return err
	}
	if err := enter(node); err != nil {
		return err
	}
	nudge(d.reopen)
	return nil
}

// addresses returns where the host will listen for others: as asked, as configured, or as guessed.
func (d *daemon) addresses(listen string, guess func() (netip.Addr, error)) (replica.Settings, error) {
	configured := d.roster.Config().Fleet
	switch {
	case configured.Listen != "" && listen != "" && listen != configured.Listen:
		return replica.Settings{}, fault.Invalid.Errorf("the configuration has fleet.listen: %s; change it there, or leave --listen out", configured.Listen)
	case configured.Listen != "":
		return replica.Settings{Listen: configured.Listen, Advertise: cmp.Or(configured.Advertise, configured.Listen)}, nil
	case listen == "":
		ip, err := guess()
		if err != nil {
			return replica.Settings{}, fault.Invalid.Errorf("%w; name one that other hosts can reach, as in --listen 10.0.0.5:%d", err, defaultFleetPort)
		}
		listen = netip.AddrPortFrom(ip, defaultFleetPort).String()
	}
	if address, err := configs.ParseFleetAddress(listen); err != nil {
		return replica.Settings{}, fault.Invalid.Errorf("listen: %w", err)
	} else if address.Addr().IsUnspecified() {
		return replica.Settings{}, fault.Invalid.Errorf("other hosts cannot reach %s; give this machine's own address", listen)
	}
	return replica.Settings{Listen: listen, Advertise: listen}, nil
}

// privateAddress returns the machine's address on a private network, if it has just one.
func privateAddress() (netip.Addr, error) {
	all, err := net.InterfaceAddrs()
	var found []string
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().Is4() && prefix.Addr().IsPrivate() {
			found = append(found, prefix.Addr().String())
		}
	}
	switch len(found) {
	case 0:
		return netip.Addr{}, cmp.Or(err, errors.New("this machine has no private address"))
	case 1:
		return netip.ParseAddr(found[0])
	}
	return netip.Addr{}, fmt.Errorf("this machine has several private addresses (%s)", strings.Join(found, ", "))
}

// addressToward returns the address from which the machine would reach another. Nothing is sent.
func addressToward(ctx context.Context, other string) (netip.Addr, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", other)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("this machine has no route to %s", other)
	}
	defer conn.Close()
	own, err := netip.ParseAddrPort(conn.LocalAddr().String())
	return own.Addr(), err
}

func checkPorts(ctx context.Context, listen string) error {
	var config net.ListenConfig
	packets, err := config.ListenPacket(ctx, "udp", listen)
	if err == nil {
		_ = packets.Close()
	}
	for n := 0; err == nil && n < configs.FleetPorts; n++ {
		var listener net.Listener
		if listener, err = config.Listen(ctx, "tcp", mesh.Beside(listen, n)); err == nil {
			_ = listener.Close()
		}
	}
	if err != nil {
		return fault.Conflict.Errorf("cannot use %s and the next %d ports: %w; give another address with --listen", listen, configs.FleetPorts-1, err)
	}
	return nil
}

// Leave implements [api.Daemon].
func (d *daemon) Leave(ctx context.Context, force bool) (alone bool, err error) {
	member, phase := d.membership.Get(), d.fleet.Standing().Phase
	switch {
	case member.Alone():
		return false, fault.Conflict.Errorf("this host is in no fleet")
	case member.Fleet == "" && member.Replica == nil:
		return false, fault.Conflict.Errorf("this host has not been admitted; remove store.rqlite from its configuration, and restart rigd")
	case member.Copying && !member.Replica.Voter && !force: // a founder's copy goes with its cluster
		return false, fault.Conflict.Errorf("the fleet has part of this host's data, so let the copy finish and then leave; " +
			"--force leaves that part behind, and the fleet then refuses these entities' memories from any host")
	case member.Fleet == "": // its embedded store is as it was
		d.abandon.Store(true)
		nudge(d.reopen)
		return true, nil
	case phase == fleet.Ready:
		if err := d.fleet.Withdraw(ctx, force); err != nil {
			return false, err
		}
		origin := journal.OriginOf(ctx)
		d.departing.Store(&origin)
	case phase != fleet.Refused && !force:
		return false, fmt.Errorf(`cannot leave in good order: %w; --force leaves anyway, and then "rigctl fleet remove" on another host finishes it`, d.shared.Outage())
	}
	if d.Shutdown(ctx); d.departure != nil {
		return false, fault.Conflict.Errorf("the agents are stopped, but the fleet still counts this host; start rigd and leave again: %w", d.departure)
	}
	d.abandon.Store(true)
	return false, nil
}

// forgetFleet leaves a host on its own. One whose data went to the fleet gets an empty store, since a missing one counts as lost.
func (d *daemon) forgetFleet() error {
	if err := d.membership.Forget(); err != nil {
		return err
	}
	empty, err := store.OpenEmbedded("shared", d.dir.file(embeddedFile))
	if err != nil {
		return err
	}
	return empty.Close()
}

// part is what a host does for its fleet once its agents are stopped for good.
func (d *daemon) part(ctx context.Context) {
	d.work.Drain(ctx, partingWait)
	ctx, cancel := context.WithTimeout(ctx, partingWait)
	defer cancel()
	if err := d.fleet.Close(ctx); err != nil {
		d.Log.Warn().Err(err).Msg("cannot give up this host's leases, so they have to run out")
	}
	if origin := d.departing.Load(); origin != nil {
		d.departure = d.fleet.Depart(journal.WithOrigin(context.WithoutCancel(ctx), *origin))
	}
	if d.mesh != nil {
		d.mesh.Leave()
	}
}
