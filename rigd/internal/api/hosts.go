package api

import (
	"context"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/disk"
	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

// cpuSample is how long the machine's CPU is watched for one reading.
const cpuSample = 100 * time.Millisecond

type byName struct {
	Name string `path:"name"`
}

type drainInput struct {
	Name string `path:"name"`
	Body client.Forcing
}

func (a *API) routeHosts() {
	handle(a, operation("GET /v1/hosts", "hosts", "List the hosts, with their vitals"), needing(grant.Status, a.hosts))
	handle(a, operation("POST /v1/hosts/{name}/drain", "drain", "Move a host's movable instances elsewhere, and return when they have moved"),
		needing(grant.Drain, func(ctx context.Context, in *drainInput) (client.Done, error) {
			return a.withHost(ctx, in.Name, func(ctx context.Context, h fleet.Host) error { return a.Fleet.Drain(ctx, h, in.Body.Force) })
		}))
	handle(a, operation("POST /v1/hosts/{name}/undrain", "undrain", "Let a host be given movable instances again"),
		needing(grant.Drain, func(ctx context.Context, in *byName) (client.Done, error) {
			return a.withHost(ctx, in.Name, a.Fleet.Undrain)
		}))
	handle(a, operation("DELETE /v1/hosts/{name}", "remove-host", "Take a dead host out of the fleet"),
		needing(grant.Fleet, func(ctx context.Context, in *byName) (client.Done, error) {
			return a.withHost(ctx, in.Name, a.Fleet.Remove)
		}))
}

func (a *API) withHost(ctx context.Context, name string, do func(context.Context, fleet.Host) error) (client.Done, error) {
	return once(ctx, a, func(ctx context.Context) (client.Done, error) {
		h, err := a.Fleet.Lookup(ctx, name)
		if err != nil {
			return done(err)
		}
		return done(do(ctx, h))
	})
}

func (a *API) hosts(ctx context.Context, in *Paging) (out client.Hosts, err error) {
	var own client.Host
	var measuring sync.WaitGroup
	measuring.Go(func() { own = a.ownHost(ctx) })
	v := a.Fleet.View()
	others := gather(ctx, a, v.Hosts, func(ctx context.Context, rig *client.Client) (client.Hosts, error) {
		return rig.Hosts(ctx, client.Page{})
	})
	measuring.Wait()
	all := []client.Host{own}
	if _, member := v.Host(a.Fleet.ID()); member && !callerOf(ctx).forwarded {
		all = convert(v.Hosts, func(h fleet.Host) client.Host {
			row := client.Host{Name: h.Name, State: "unknown", Version: h.Version, Problems: []string{others.silent[h.ID]}}
			if answer := others.by[h.ID].Hosts; len(answer) == 1 {
				row = answer[0]
			} else if h.ID == a.Fleet.ID() {
				row = own
			}
			return a.asSeenFromHere(v, h, row)
		})
	}
	out.Hosts, out.Paging, err = pageOf(all, *in, func(h client.Host) string { return h.Name })
	return out, err
}

// ownHost returns what only this host can say of itself.
func (a *API) ownHost(ctx context.Context) client.Host {
	config := a.Roster.Config()
	row := client.Host{Name: config.Host, State: "up", Version: release.Version(), Problems: []string{}, Vitals: vitals(ctx, string(config.DataDir))}
	if s := a.Fleet.Standing(); s.Phase != fleet.Ready {
		row.Problems = append(row.Problems, "the shared store is unavailable: "+s.Reason)
	}
	for _, c := range a.Fleet.Conflicts() {
		row.Problems = append(row.Problems, "conflict over "+c.Entity+": "+c.Reason)
	}
	return row
}

// asSeenFromHere adds what the store and gossip say of a host.
func (a *API) asSeenFromHere(v *fleet.View, h fleet.Host, row client.Host) client.Host {
	row.Address, row.Instances = h.Address, len(v.HeldBy(h.ID))
	for _, spec := range v.Specs {
		if !spec.Movable() && spec.Source == h.ID {
			row.Instances += spec.Instances
		}
	}
	if row.State == "up" && h.State != fleet.Active {
		row.State = string(h.State)
	}
	if a.Fleet.Membership.Get().Replica != nil {
		row.Voter = &h.Voter
	}
	peer := a.Fleet.Peer(h)
	if h.ID == a.Fleet.ID() {
		peer.HeardAt, peer.Skew = time.Now(), new(time.Duration)
	}
	if row.LastHeard = known(peer.HeardAt); peer.Skew != nil {
		if row.ClockSkew = new(peer.Skew.Seconds()); peer.Skew.Abs() > fleet.MaxSkew {
			row.Problems = append(row.Problems, fleet.DescribeSkew(h.Name, *peer.Skew))
		}
	}
	return row
}

// vitals leaves out what cannot be read.
func vitals(ctx context.Context, dataDir string) client.Vitals {
	v := client.Vitals{UptimeSeconds: new(int64(proc.Uptime().Seconds()))}
	if cores, err := cpu.CountsWithContext(ctx, true); err == nil {
		v.Cores = &cores
	}
	if busy, err := cpu.PercentWithContext(ctx, cpuSample, false); err == nil && len(busy) == 1 {
		v.CPUPercent = &busy[0]
	}
	if average, err := load.AvgWithContext(ctx); err == nil {
		v.Load1 = &average.Load1
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		v.MemoryBytes, v.AvailableBytes = new(int64(memory.Total)), new(int64(memory.Available))
	}
	if usage, err := disk.UsageWithContext(ctx, dataDir); err == nil {
		v.DiskFreeBytes = new(int64(usage.Free))
	}
	return v
}
