package metrics

import (
	"strconv"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/rigd/internal/survey"
	"github.com/rig/rig/watchdog"
)

// capabilities also reports on the hosts that gossip does not hear, so its series name their own host.
func (s Sources) capabilities(out scrape) {
	out.host = nil
	labels := []string{"host", "entity", "capability"}
	up := out.gauge("rig_capability_up", "1 while the capability is proven.", labels...)
	due := out.gauge("rig_capability_due", "0 only while the entity is stopped on purpose, or no work that would prove it is overdue. Alert on due and not up.", labels...)
	blocked := out.gauge("rig_capability_blocked", "1 while it is down, and so is a capability that it needs.", labels...)
	configured := out.gauge("rig_capability_configured", "1 while its commands, secrets and endpoints are present. Absent if that is not known.", labels...)
	proven := out.gauge("rig_capability_last_proof_timestamp_seconds", "When it was last proven. Absent if never.", labels...)
	state := out.gauge("rig_capability_state", "1 for the state that the capability is in, and 0 for the others.", append(labels, "state")...)
	for _, c := range survey.Merge(s.Survey.Own(), s.Survey.Absent(s.Survey.Unheard(), s.Fleet.Steward())) {
		up(bit(c.Up), c.Host, c.Entity, c.Name)
		due(bit(c.Due), c.Host, c.Entity, c.Name)
		if blocked(bit(c.Blocked), c.Host, c.Entity, c.Name); c.Configured != nil {
			configured(bit(*c.Configured), c.Host, c.Entity, c.Name)
		}
		if c.LastProof != nil {
			proven(seconds(*c.LastProof), c.Host, c.Entity, c.Name)
		}
		for _, name := range watchdog.States() {
			state(bit(c.State == string(name)), c.Host, c.Entity, c.Name, string(name))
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
	wedged := out.gauge("rig_entity_wedged", "1 while a wedge rule holds for the current run.", "entity", "slot")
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
			wedged(bit(vitals.Wedged != ""), i.Entity, slot)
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
