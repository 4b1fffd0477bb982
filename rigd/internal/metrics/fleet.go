package metrics

import (
	"github.com/rig/rig/rigd/internal/fleet"
)

func (s Sources) fleet(out scrape) {
	out.gauge("rig_fleet_store_up", "1 while this host is admitted to the shared store, and that has quorum.")(bit(s.Fleet.Standing().Phase == fleet.Ready))
	out.gauge("rig_fleet_leases", "Leases that this host holds.")(float64(len(s.Fleet.View().HeldBy(s.Fleet.ID()))))
	out.gauge("rig_fleet_conflicts", "Names in this host's configuration that have another source.")(float64(len(s.Fleet.Conflicts())))
	up := out.gauge("rig_fleet_peer_up", "1 while gossip hears another host.", "peer")
	skew := out.gauge("rig_fleet_clock_skew_seconds", "How far another host's clock is ahead of this one's.", "peer")
	for _, h := range s.Fleet.Others() {
		if p := s.Fleet.Peer(h); s.Fleet.Mesh != nil && h.Address != "" {
			if up(bit(p.Alive), h.Name); p.Skew != nil {
				skew(p.Skew.Seconds(), h.Name)
			}
		}
	}

	if entries, bytes, err := s.Spool.Size(out.ctx); err == nil {
		waiting := min(s.Spool.Waiting(), entries)
		count := out.gauge("rig_spool_memories", "Episodic memories in this host's spool.", "state")
		count(float64(waiting), "waiting")
		count(float64(entries-waiting), "set_aside")
		out.gauge("rig_spool_bytes", "What they hold.")(float64(bytes))
	}
}
