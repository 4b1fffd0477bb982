package integration

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/rig/rig/rigd/client"
)

// bySlot returns when each job of an entity began, by how long its slot is before next, and by mail. The slot is from the time in the mail's id.
func (all notes) bySlot(entity string, next time.Time) map[time.Duration]map[string]time.Time {
	began := map[time.Duration]map[string]time.Time{}
	for _, n := range all {
		if before := next.Sub(ulid.MustParse(n.about[0]).Timestamp()); n.entity == entity && before > 0 {
			if before = (before + tickEvery - 1).Truncate(tickEvery); began[before] == nil {
				began[before] = map[string]time.Time{}
			}
			began[before][n.about[0]] = n.at
		}
	}
	return began
}

// checkSchedules needs one job for each slot of each host's schedule.
func (s *soak) checkSchedules(ticks notes, ended time.Time) {
	s.keepTickEvents()
	for _, h := range s.hosts {
		name := "ticked-" + h.name
		next := got(h.rig.Schedules(s.t.Context(), name, client.Page{})).must(s.t).Schedules[0].Next[0]
		began := ticks.bySlot(name, next)
		slots, used, inARow, latest := 0, 0, 0, s.began
		var delay time.Duration
		for before := next.Sub(ended).Truncate(tickEvery) + 2*tickEvery; next.Add(-before).After(s.began); before += tickEvery {
			slot, fired := next.Add(-before), len(began[before])
			if inARow++; fired > 0 || s.isStruck(h, slot) {
				inARow = 0
			}
			if slots, used = slots+1, used+fired; fired > 1 || fired == 0 && !s.mayMiss(h, slot, inARow) {
				s.t.Errorf("SCHEDULE: at %s, that of %s fired %d times; Rig's account:%s", s.at(note{at: slot}), h.name, fired, s.tickEventsAround(name, slot))
			}
			for _, at := range began[before] {
				if at.Sub(slot) > delay && !s.mayMiss(h, slot, 1) {
					delay, latest = at.Sub(slot), slot
				}
			}
		}
		s.t.Logf("the schedule of %s fired in %d of %d slots; away from faults its job was at most %s late, at %s", h.name, used, slots, delay, s.at(note{at: latest}))
		if used < 2 {
			s.t.Error("SCHEDULE: it has hardly fired")
		}
	}
}

// mayMiss excuses a slot near a fault of its host. Another host's fault, or an upgrade, explains two in a row, for an election.
// One host shares its machine with other tests.
func (s *soak) mayMiss(h *host, slot time.Time, inARow int) bool {
	return len(s.hosts) == 1 || s.isStruck(h, slot) || inARow <= 2 && slices.ContainsFunc(s.faults, func(f fault) bool { return f.disturbs(slot) })
}

func (s *soak) isStruck(h *host, slot time.Time) bool {
	return slices.ContainsFunc(s.faults, func(f fault) bool { return f.disturbs(slot) && f.host == h && !f.inTurns })
}

func (f fault) disturbs(slot time.Time) bool {
	return f.ofHost && slot.After(f.from.Add(-tickEvery)) && slot.Before(f.to.Add(tickEvery))
}

// keepTickEvents saves the scheduled entities' events before their retention is over. They explain a miss, and excuse none.
func (s *soak) keepTickEvents() {
	for _, h := range s.hosts {
		page, _ := h.rig.Events(s.t.Context(), client.EventQuery{Entity: "ticked-" + h.name, Newest: true}) // the next fault's page overlaps this one
		for _, e := range page.Events {
			s.tickEvents[e.ID] = e
		}
	}
}

func (s *soak) tickEventsAround(entity string, slot time.Time) string {
	var lines []string
	for _, e := range s.tickEvents {
		if e.Entity == entity && e.At.Sub(slot).Abs() < 2*tickEvery {
			lines = append(lines, fmt.Sprintf("\n%8.3fs %s %s", e.At.Sub(s.began).Seconds(), e.Type, e.Data))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
