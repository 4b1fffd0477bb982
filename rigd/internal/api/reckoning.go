package api

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/work"
)

// reckoning is a report in the making.
type reckoning struct {
	client.Report
	shown  func(entity string) bool
	total  sums
	by     map[string]*sums
	shared bool // that store has been counted
}

// sums is a tally whose money is still exact.
type sums struct {
	client.Work
	client.Incidents
	spend   work.Sum
	settled map[string]unit.Amount
}

func newReckoning(since, until time.Time, shown func(string) bool) *reckoning {
	return &reckoning{shown: shown, by: map[string]*sums{}, Report: client.Report{
		Since: since.UTC().Truncate(time.Millisecond), Until: until.UTC().Truncate(time.Millisecond),
		Approvals: []client.Question{}, Effects: []client.Question{}, Gaps: []string{},
	}}
}

// add counts something for an entity and for the total, unless the caller may not see that entity.
func (r *reckoning) add(entity string, count func(*sums)) {
	if !r.shown(entity) {
		return
	}
	if r.by[entity] == nil {
		r.by[entity] = &sums{}
	}
	count(r.by[entity])
	count(&r.total)
}

func (r *reckoning) gap(format string, args ...any) {
	r.Gaps = append(r.Gaps, fmt.Sprintf(format, args...))
}

// keptSince notes a retention that is shorter than the report's period.
func (r *reckoning) keptSince(horizon time.Time, what string) {
	if horizon.After(r.Since) {
		r.gap("%s are kept only for the last %s", what, unit.Duration(r.Until.Sub(horizon)))
	}
}

func reportedEvents() []event.Type {
	return []event.Type{
		event.TaskDone, event.TaskFailed, event.MessageAcknowledged, event.MessageDead, event.ScheduleFired,
		event.EntityCooling, event.EntityQuarantined, event.EntityWedged, event.CapabilityLost,
	}
}

func (r *reckoning) addEvents(counts []journal.Count) {
	for _, c := range counts {
		r.add(c.Entity, func(s *sums) {
			switch c.Type {
			case event.TaskDone:
				s.Tasks += c.N
			case event.TaskFailed:
				s.FailedTasks += c.N
			case event.MessageAcknowledged:
				s.Mail += c.N
			case event.MessageDead:
				s.DeadLetters += c.N
			case event.ScheduleFired:
				s.Schedules += c.N
			case event.EntityQuarantined: // it takes the place of a cooldown
				s.Quarantines += c.N
				fallthrough
			case event.EntityCooling:
				s.Crashes += c.N - c.ByWedge
			case event.EntityWedged:
				s.Wedges += c.N
			case event.CapabilityLost:
				s.LostCapabilities += c.N
			default:
			}
		})
	}
}

// addHost counts another host's report of itself.
func (r *reckoning) addHost(theirs client.Report) {
	r.Gaps = append(r.Gaps, theirs.Gaps...)
	for _, t := range theirs.Entities {
		r.add(t.Name, func(s *sums) {
			s.Crashes += t.Incidents.Crashes
			s.Wedges += t.Incidents.Wedges
			s.Quarantines += t.Incidents.Quarantines
			s.LostCapabilities += t.Incidents.LostCapabilities
		})
	}
}

func (r *reckoning) addShared(c sharedCounts, isEntity func(string) bool) {
	r.shared, r.Approvals, r.Effects = true, convert(c.approvals, wireQuestion), convert(c.effects, wireQuestion)
	for _, t := range c.jobs {
		r.add(t.Name, func(s *sums) {
			s.Jobs, s.FailedJobs, s.RefusedJobs = s.Jobs+t.Succeeded, s.FailedJobs+t.Failed, s.RefusedJobs+t.Refused
			s.spend.Add(t.Sum)
		})
	}
	r.addEvents(slices.DeleteFunc(c.events, func(c journal.Count) bool {
		return c.Type == event.MessageAcknowledged && !isEntity(c.Entity) // a person who reads a reply has done no work
	}))
	for _, o := range c.outlays {
		r.add(o.Entity, func(s *sums) {
			if s.settled == nil {
				s.settled = map[string]unit.Amount{}
			}
			s.settled[o.Unit] += o.Amount
		})
	}
	for _, d := range c.depths {
		if d.Pending+d.Unknown > 0 {
			r.add(d.Name, func(s *sums) {
				s.PendingApprovals, s.UnknownEffects = s.PendingApprovals+d.Pending, s.UnknownEffects+d.Unknown
			})
		}
	}
	r.keptSince(c.taskHorizon, "finished tasks")
	r.keptSince(c.eventHorizon, "the events of mail and schedules")
	if len(c.jobs) > 0 {
		t := slices.MaxFunc(c.jobs, func(a, b work.Tally) int { return a.Horizon.Compare(b.Horizon) })
		r.keptSince(t.Horizon, "the jobs and costs of "+t.Name+", and perhaps of others,")
	}
	if len(c.outlays) > 0 {
		o := slices.MaxFunc(c.outlays, func(a, b agora.Outlay) int { return a.Horizon.Compare(b.Horizon) })
		r.keptSince(o.Horizon, "the reservations of "+o.Entity+", and perhaps of others,")
	}
}

func wireQuestion(q agora.Question) client.Question { return client.Question(q) }

func (r *reckoning) finish() client.Report {
	tally := func(name string, s *sums) client.Tally {
		t := client.Tally{Name: name, Incidents: s.Incidents}
		if r.shared {
			s.spend.Name = name
			t.Work, s.Spend, s.Settled = &s.Work, wireSum(s.spend), map[string]float64{}
			for unit, amount := range s.settled {
				s.Settled[unit] = amount.Float()
			}
		}
		return t
	}
	r.Total = tally("", &r.total)
	r.Entities = convert(slices.Sorted(maps.Keys(r.by)), func(name string) client.Tally { return tally(name, r.by[name]) })
	return r.Report
}
