package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/alert"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/watchdog"
)

const (
	// wedgeShown is how long a wedge stays a symptom, besides alerts.for. The restart that cures it takes a moment.
	wedgeShown = 5 * time.Minute
	// The disk is low below lowDisk. Rig stops writing long after that.
	lowDisk      = 512 << 20
	failingAfter = 3 // failures in a row of a schedule
	maxSummary   = 400
	storeWait    = 5 * time.Second
)

type findings []client.Symptom

func (f *findings) add(s client.Symptom, format string, args ...any) {
	if s.Summary = strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD"); len(s.Summary) > maxSummary {
		s.Summary = strings.ToValidUTF8(s.Summary[:maxSummary], "") + "…"
	}
	*f = append(*f, alert.Identify(s))
}

// OwnSymptoms returns what only this host can see.
func (s *Survey) OwnSymptoms() []client.Symptom {
	var f findings
	c := s.Roster.Config()
	if err := s.Turning(); err != nil {
		f.add(client.Symptom{Kind: "host_stuck", Host: c.Host}, "rigd on %s is stuck: %s", c.Host, err)
	}
	if free, err := s.FreeBytes(); err == nil && free < lowDisk {
		f.add(client.Symptom{Kind: "disk_low", Host: c.Host}, "the disk of %s has only %s free", c.Host, unit.Bytes(free))
	}
	if standing := s.Fleet.Standing(); standing.Phase == fleet.NoQuorum || standing.Phase == fleet.Refused {
		f.add(client.Symptom{Kind: client.NoQuorum, Host: c.Host}, "%s cannot use the shared store: %s", c.Host, standing.Reason)
	}
	for entity, w := range s.Watchdog.LastWedges() {
		if time.Since(w.At) < wedgeShown+c.Alerts.Notices.For.Duration() {
			f.add(client.Symptom{Kind: "wedged", Host: c.Host, Entity: entity}, "%s wedged on %s: %s", entity, c.Host, w.Reason)
		}
	}
	return f
}

// Facts are what the hosts of a fleet have said.
type Facts struct {
	Symptoms     []client.Symptom // their own
	Silent       map[string]string
	Instances    []client.Instance
	Capabilities []client.Capability
}

// Symptoms returns all that is wrong with the fleet, each thing once. What follows from another says so.
func (s *Survey) Symptoms(ctx context.Context, facts Facts) []client.Symptom {
	f := findings(facts.Symptoms)
	for _, h := range s.Fleet.Others() {
		if why := facts.Silent[h.ID]; why != "" && s.Fleet.Mesh != nil && h.Address != "" {
			f.add(client.Symptom{Kind: client.HostDown, Host: h.Name}, "%s", why)
		}
	}
	resting := f.ofInstances(facts.Instances, s.Fleet.Halts())
	f.ofCapabilities(facts.Capabilities)
	ctx, cancel := context.WithTimeout(ctx, storeWait)
	defer cancel()
	if err := s.ofWork(ctx, &f, resting); err != nil {
		f.add(client.Symptom{Kind: client.NoQuorum}, "%s cannot read the shared store: %s", s.Roster.Config().Host, err)
	}
	return distinct(blame(f), s.Roster.Config().Host, func(entity string) bool {
		spec, _ := s.Roster.Spec(entity) // one that is not declared does not move
		return spec.Movable()
	})
}

// distinct makes one symptom of those that are one problem, whichever hosts have them: that of an entity
// which can move, and the lack of a store if the host that is looking lacks it too.
func distinct(all []client.Symptom, self string, movable func(entity string) bool) []client.Symptom {
	blind := slices.ContainsFunc(all, func(s client.Symptom) bool { return s.Kind == client.NoQuorum && cmp.Or(s.Host, self) == self })
	merged := []client.Symptom{}
	for _, s := range all {
		if s.Kind == client.NoQuorum && blind || s.Entity != "" && movable(s.Entity) {
			s.Host = ""
		}
		merged = append(merged, alert.Identify(s))
	}
	slices.SortStableFunc(merged, func(a, b client.Symptom) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Cause, b.Cause))
	})
	return slices.CompactFunc(merged, func(a, b client.Symptom) bool { return a.ID == b.ID })
}

// ofInstances also returns the entities that are stopped or halted on purpose.
func (f *findings) ofInstances(all []client.Instance, halts halt.Orders) (resting map[string]bool) {
	resting = map[string]bool{}
	for _, i := range all {
		_, halted := halts.Of(i.Name)
		rests, seen := resting[i.Name]
		resting[i.Name] = (rests || !seen) && (halted || i.State == "stopped")
		if kind := map[string]string{"quarantined": "quarantined", "held": "held", "starting": "not_starting"}[i.State]; kind != "" && !halted {
			f.add(client.Symptom{Kind: kind, Host: i.Host, Entity: i.Name}, "%s is %s: %s", at(i.Name, i.Host), i.State, i.Reason)
		}
	}
	return resting
}

func at(name, host string) string {
	if host == "" {
		return name
	}
	return name + " on " + host
}

func (f *findings) ofCapabilities(all []client.Capability) {
	for _, c := range all {
		s, name := client.Symptom{Kind: "capability_down", Host: c.Host, Entity: c.Entity, Subject: c.Name}, at(c.Entity+"/"+c.Name, c.Host)
		switch {
		case down(c) && c.Blocked:
			s.Cause = c.Cause
			fallthrough
		case down(c):
			f.add(s, "%s is %s: %s", name, c.State, c.Reason)
		case c.Configured != nil && !*c.Configured && c.State != string(watchdog.Paused):
			s.Kind = "not_configured"
			f.add(s, "%s is %s", name, c.Reason[max(0, strings.LastIndex(c.Reason, "not configured: ")):])
		}
	}
}

// ofWork adds what waits in the shared store. Mail for people, and for an entity that rests, may wait.
func (s *Survey) ofWork(ctx context.Context, f *findings, resting map[string]bool) error {
	limits := s.Roster.Config().Alerts
	overdue := func(since time.Time, limit configs.Duration) bool {
		return limit > 0 && !since.IsZero() && time.Since(since) > limit.Duration()
	}
	waited := func(since time.Time) string { return unit.Duration(time.Since(since)) }
	depths, err := s.Agora.Depths(ctx)
	if err != nil {
		return err
	}
	for _, d := range depths {
		rests, isEntity := resting[d.Name]
		if isEntity && !rests && overdue(d.MailSince, limits.MailAge) {
			f.add(client.Symptom{Kind: "mail_waiting", Entity: d.Name}, "mail for %s has waited %s; it has %d", d.Name, waited(d.MailSince), d.Open)
		}
		if overdue(d.PendingSince, limits.ApprovalAge) {
			f.add(client.Symptom{Kind: "approval_waiting", Entity: d.Name}, "an approval of %s has waited %s for a person; it has %d", d.Name, waited(d.PendingSince), d.Pending)
		}
		if isEntity && d.Dead > 0 {
			f.add(client.Symptom{Kind: "dead_letters", Entity: d.Name}, "%s has dead letters: %d", d.Name, d.Dead)
		}
		if d.Unknown > 0 {
			f.add(client.Symptom{Kind: "effect_unknown", Entity: d.Name}, "%s has effects that may or may not have happened: %d", d.Name, d.Unknown)
		}
	}
	backlogs, err := s.Agora.Backlogs(ctx)
	for _, b := range slices.DeleteFunc(backlogs, func(b agora.Backlog) bool { return !overdue(b.Since, limits.TaskAge) }) {
		f.add(client.Symptom{Kind: "task_waiting", Subject: b.Queue}, "a task in %s has waited %s to be claimed", b.Queue, waited(b.Since))
	}
	schedules, schedulesErr := s.Agora.Schedules(ctx, grant.Holder{Grants: grant.Owner.Grants()}, "")
	for _, schedule := range schedules {
		if schedule.Failures >= failingAfter && len(schedule.Next) > 0 {
			f.add(client.Symptom{Kind: "schedule_failing", Entity: schedule.Entity, Subject: schedule.Name},
				"the schedule %s of %s has failed %d times in a row", schedule.Name, schedule.Entity, schedule.Failures)
		}
	}
	return cmp.Or(err, schedulesErr)
}
