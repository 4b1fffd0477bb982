package metrics

import (
	"strconv"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/ident"
)

func (s Sources) capabilities(out scrape) {
	up := out.gauge("rig_capability_up", "1 while the last proof is younger than the capability's within.", "entity", "capability")
	due := out.gauge("rig_capability_due", "0 only while the entity is stopped on purpose. Alert on due and not up.", "entity", "capability")
	proven := out.gauge("rig_capability_last_proof_timestamp_seconds", "When it was last proven. Absent if never.", "entity", "capability")
	for _, c := range s.Capabilities.List(time.Now()) {
		up(bit(c.Up), c.Entity, c.Name)
		if due(bit(c.Due), c.Entity, c.Name); !c.ProvenAt.IsZero() {
			proven(seconds(c.ProvenAt), c.Entity, c.Name)
		}
	}
}

// instances labels an instance's number "slot", since Prometheus keeps "instance" for the scraped address.
func (s Sources) instances(out scrape) {
	state := out.gauge("rig_entity_state", "1 for the state that the instance is in, and 0 for the others.", "entity", "slot", "state")
	restarts := out.counter("rig_entity_restarts_total", "Times that the instance was started again.", "entity", "slot")
	cpu := out.gauge("rig_entity_cpu_ratio", "Cores that the run's tree used between its last two samples.", "entity", "slot")
	rss := out.gauge("rig_entity_resident_memory_bytes", "Resident memory of the run's tree at its last sample.", "entity", "slot")
	dropped := out.counter("rig_entity_output_dropped_bytes_total", "Output of the current run that could not be written.", "entity", "slot")
	shown, here := map[[2]string]bool{}, map[string]bool{}
	for _, i := range s.Entities.Status(func(entity string) bool { return !ident.IsSelfCheck(entity) }) {
		slot := strconv.Itoa(i.Instance)
		if shown[[2]string{i.Entity, slot}] {
			continue // it was removed and added again, and waits for its old run to stop
		}
		shown[[2]string{i.Entity, slot}], here[i.Entity] = true, true
		for _, name := range []string{"starting", "running", "idle", "cooling", "quarantined", "held", "stopping", "stopped"} {
			state(bit(i.State == name), i.Entity, slot, name)
		}
		restarts(float64(i.Restarts), i.Entity, slot)
		dropped(float64(i.DroppedBytes), i.Entity, slot)
		if vitals, sampled := s.Watchdog.Vitals(i.Run); sampled {
			if rss(float64(vitals.RSSBytes), i.Entity, slot); vitals.CPUPercent != nil {
				cpu(*vitals.CPUPercent/100, i.Entity, slot)
			}
		}
	}

	wedges := out.counter("rig_entity_wedges_total", "Verdicts since rigd started, for each rule that is on.", "entity", "rule")
	seen := out.gauge("rig_entity_last_seen_timestamp_seconds", "The last call of an external entity. Absent if never.", "entity")
	for _, spec := range s.Roster.Entities() {
		if here[spec.Name] {
			for _, rule := range spec.Wedge.Rules() {
				wedges(float64(s.Watchdog.Wedges(spec.Name, rule)), spec.Name, string(rule))
			}
		} else if at := s.Roster.LastSeen(spec.Name); spec.Mode == configs.External && !at.IsZero() {
			seen(seconds(at), spec.Name)
		}
	}
}
